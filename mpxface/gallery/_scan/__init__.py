"""A scanned archive of photos: its faces, their groups and their names."""

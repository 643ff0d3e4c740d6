"""The commands that work on a gallery."""

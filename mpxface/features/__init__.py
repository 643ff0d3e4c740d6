"""Images in, images or feature vectors out."""

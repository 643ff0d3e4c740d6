"""``mpxface eval``."""

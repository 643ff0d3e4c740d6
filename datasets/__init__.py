"""Data that ships with mpxface: the embedded ORL faces and the registry of other data sets."""

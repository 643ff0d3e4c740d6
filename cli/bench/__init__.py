"""``mpxface bench``, with the other libraries that it measures mpxface against."""

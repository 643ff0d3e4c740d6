"""The ``mpxface`` command: parsing and printing only.

Commands import the library when they run, so that ``--help`` loads neither Numba nor scikit-learn.
"""

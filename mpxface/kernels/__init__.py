"""The compiled loops: arrays in, arrays out.

Kernels check dtypes and memory order but not bounds, so callers validate every shape first.
They are serial and release the GIL; `mpxface.parallel` spreads them over threads.
"""

"""The compiled loops: arrays in, arrays out.

Kernels check dtypes and memory order but not bounds, so callers validate every shape first.
Those for the CPU are serial and release the GIL; `_compute.threads` spreads them over threads.
`_compute.devices` chooses between a module whose name ends in _cpu and its twin in _cuda.
"""

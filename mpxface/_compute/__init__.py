"""Where work runs: on a device, on threads, or on a Dask cluster."""

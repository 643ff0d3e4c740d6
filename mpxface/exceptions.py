"""The errors that mpxface raises on purpose."""


class MpxfaceError(Exception):
    """Root of all mpxface errors. The message names the cause and, where there is one, a remedy."""


class InputError(MpxfaceError, ValueError):
    """A parameter, array or file cannot be used."""


class DatasetUnavailableError(MpxfaceError, OSError):
    """A registered data set is not on this machine and could not be downloaded."""


class GalleryError(MpxfaceError, OSError):
    """A gallery file is missing, damaged, foreign or too new, or cannot be written."""


class DeviceError(InputError):
    """The device that was asked for is not on this machine, or has no kernel for the job."""


class ClusterError(MpxfaceError):
    """A Dask cluster cannot be reached, or cannot do the work."""

"""Cut a range of items into batches."""


def batch_slices(length: int, size: int) -> list[slice]:
    """Return slices that cover `length` items, each of `size` or at least one.

    This is ``sklearn.utils.gen_batches``, without the check of its arguments. Matching one probe
    would pay for that check several times over.
    """
    size = max(1, size)
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]

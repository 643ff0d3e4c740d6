"""A network that needs no download: it gives the mean of each block of a face."""

from pathlib import Path

from mpxface._io.saving import replacing


def field(number, value):
    """Encode a field of a protocol buffer, which is all that ONNX is made of."""

    def varint(whole):
        return bytes([whole]) if whole < 128 else bytes([whole % 128 + 128]) + varint(whole // 128)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    data = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(data)) + data


def tensor(name, shape):
    dimensions = b"".join(field(1, field(1, length)) for length in shape)
    return field(1, name) + field(2, field(1, field(1, 1) + field(2, dimensions)))


def pooling_onnx(block=16, last="Flatten"):
    pair = field(8, block) * 2 + field(20, 7)
    attributes = b"".join(field(5, field(1, name) + pair) for name in ("kernel_shape", "strides"))
    pool = field(1, "face") + field(2, "means") + field(4, "AveragePool") + attributes
    flatten = field(1, "means") + field(2, "vector") + field(4, last)
    graph = field(1, pool) + field(1, flatten) + field(2, "pooling")
    graph += field(11, tensor("face", (1, 3, 112, 112))) + field(12, field(1, "vector"))
    return field(1, 8) + field(7, graph) + field(8, field(2, 13))


def pooling_file(block=16):
    """Return a path that is the same in every process, since it appears in tests' names."""
    path = Path(__file__).with_name("__pycache__") / f"pooling-{block}.onnx"
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        with replacing(path) as draft:
            draft.write_bytes(pooling_onnx(block))
    return str(path)

"""The embedded faces, arranged for galleries."""

from tests.detection.scenes import portraits, scene

NAMES = ["Person A", "Person B", "Person C", "Person D"]


def heads():
    """Return (19 people, 10 photos, height, width), none of whom a threshold leans on."""
    return portraits()[10:200].reshape(19, 10, 112, 92)


def photo(*shots):
    """Return a photo of (person, number of their photo) side by side, all of one size."""
    placed = [(10 + 10 * p + n, 160 + 220 * i, 150, 1.5, 0) for i, (p, n) in enumerate(shots)]
    return scene((100 + 220 * max(len(shots), 1), 300), *placed)

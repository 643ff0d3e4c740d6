"""Poses made from the embedded faces, by sliding the middle of each as a turn would."""

import numpy as np
from scipy import ndimage

from tests.detection.scenes import portraits

ANGLES = [-30, 0, 30]


def turn(image, angle):
    rows, columns = np.indices(image.shape)
    slide = angle / 170 * image.shape[1] * np.sin(np.pi * columns / image.shape[1])
    return ndimage.map_coordinates(image, [rows, columns + slide], order=1, mode="nearest")


def posed(people, angles=ANGLES):
    """Return 48x48 squares, their angles and their people."""
    triples = [
        (turn(portraits()[10 * p, 16:112:2, :92:2], a), a, p) for p in people for a in angles
    ]
    images, poses, who = map(np.array, zip(*triples, strict=True))
    return np.pad(images, [(0, 0), (0, 0), (1, 1)], "edge"), poses, who

import numpy as np
from PIL import Image, ImageDraw

from mpxface.detection import Box
from mpxface.gallery import Identification
from mpxface.plot import _annotation


def test_labels_are_numbered_and_keep_off_other_faces(monkeypatch):
    """Rows of faces, where a label under its face would cover the next row."""
    boxes = [
        Box(20 + 70 * column, 40 + 64 * row, 60, 60) for row in range(3) for column in range(4)
    ]
    rows = [Identification("a.jpg", "match", "A very long name indeed", 1, box) for box in boxes]
    labels = []

    def record(_, place, text, colour, font):
        labels.append((text, np.add(font.getbbox(text), np.tile(place, 2))))

    monkeypatch.setattr(ImageDraw.ImageDraw, "text", record)
    _annotation._draw(Image.new("RGB", (320, 260)), np.array(boxes, float), rows)
    assert [text.split()[0] for text, _ in labels] == [str(n) for n in range(1, 13)]
    assert "indeed" in labels[0][0]
    for own, (_, (left, top, right, bottom)) in zip(boxes, labels, strict=True):
        for x, y, width, height in set(boxes) - {own}:
            assert right <= x or left >= x + width or bottom <= y or top >= y + height

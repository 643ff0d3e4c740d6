import io
import zipfile

import numpy as np
import pytest
from PIL import Image

from mpxface._networks.network import registered_network
from mpxface._networks.yunet import YuNet
from mpxface.detection import find_faces
from mpxface.exceptions import InputError
from tests.detection.scenes import portraits, scene
from tests.detection.test_faces import EYES, centre

pytestmark = pytest.mark.usefixtures("networks")


def find(photo):
    return find_faces(photo, "yunet")


def test_the_outputs_are_decoded_as_opencv_decodes_them(networks, benchmark_file):
    cv2 = pytest.importorskip("cv2")
    with zipfile.ZipFile(benchmark_file("lfw_subset.zip")) as archive:
        photos = [Image.open(io.BytesIO(archive.read(name))) for name in archive.namelist()[:3]]
    pixels = np.hstack([np.asarray(photo) for photo in photos])[:224, :736]
    theirs = cv2.FaceDetectorYN.create(str(networks["yunet"]), "", (736, 224), 0.8)
    expected = theirs.detect(pixels[..., ::-1].copy())[1]
    ours = [face for face in YuNet(registered_network("yunet"))._run(pixels) if face.score > 0.8]
    assert len(ours) == len(expected) >= 3
    np.testing.assert_allclose([face.score for face in ours], expected[:, 14], atol=1e-4)
    np.testing.assert_allclose([f.landmarks.ravel() for f in ours], expected[:, 4:14], atol=0.01)


@pytest.mark.parametrize("angle", [0, -15, 30, 90, 180, -100])
@pytest.mark.parametrize("number", [0, 120, 240])
def test_a_head_is_aligned_however_it_leans(number, angle):
    (upright,) = find(scene((400, 300), (number, 220, 150, 1.5, 0)))
    (face,) = find(scene((400, 300), (number, 220, 150, 1.5, angle)))
    eyes = complex(220, 150) + 1.5 * (complex(*EYES[number]) - (46 + 56j)) * np.exp(
        1j * np.radians(angle)
    )
    assert abs(complex(*face.landmarks[:2].mean(axis=0)) - eyes) < 8
    assert (face.angle - upright.angle - angle + 180) % 360 == pytest.approx(180, abs=5)
    assert (face.crop.shape, face.aligned.shape) == ((64, 64), (112, 112, 3))
    assert np.corrcoef(face.crop.ravel(), upright.crop.ravel())[0, 1] > 0.8


@pytest.mark.parametrize("zoom", [36, 55])
def test_a_close_up_fills_a_24_megapixel_frame(zoom):
    (face,) = find(scene((6000, 4000), (0, 3000, 1900, zoom, 0)))
    assert centre(face)[0] == pytest.approx(3000, abs=200)
    assert np.ptp(face.landmarks[:2, 0]) == pytest.approx(35 * zoom, rel=0.15)


@pytest.mark.parametrize(
    ("size", "zoom", "n_large"),
    [
        ((1600, 1200), 0.25, 0),
        ((1600, 1200), 0.25, 3),
        ((1600, 1200), 0.45, 1),
        ((6000, 4000), 0.6, 1),
    ],
)
def test_small_faces_in_a_crowd_are_found_beside_large_ones(size, zoom, n_large):
    crowd = [(10 * n, 60 + n % 20 * size[0] // 20, 100 + n // 20 * 80, zoom, 0) for n in range(40)]
    faces = find(
        scene(size, *crowd, *((5, 300 + 500 * n, size[1] - 400, 5, 0) for n in range(n_large)))
    )
    small = [face for face in faces if face.box.width < 300]
    assert len(faces) - len(small) == n_large
    places = np.array([centre(face) for face in small])
    distances = np.linalg.norm(places[:, None] - [head[1:3] for head in crowd], axis=2)
    assert (distances.min(axis=1) < 30 * zoom).all()
    assert len(small) == len(set(distances.argmin(axis=1))) >= 38


def test_cropped_and_dark_faces_are_found():
    assert [len(find(image)) for image in portraits()[::20]] == [1] * 20
    assert len(find(scene((300, 200), (0, 190, 90, 1, 0)) // 12)) == 1


@pytest.mark.parametrize("shape", [(1, 1), (15, 15), (1, 5000), (5000, 1), (17, 60000), (700, 900)])
def test_blank_noisy_tiny_and_thin_images_have_no_face(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert find(noise) == find(0 * noise) == []


def test_an_unknown_detector_is_refused():
    with pytest.raises(InputError, match="'cascade' or 'yunet'"):
        find_faces(portraits()[0], "dlib")

import json
import pickle

import numpy as np
import pytest
from sklearn.base import clone

from mpxface import (
    BlockEMDLPPClassifier,
    DenseLBPClassifier,
    EMDLPPClassifier,
    FusedMacropixelClassifier,
    LBPHistogramClassifier,
    MacropixelClassifier,
    SparseBinaryPatternClassifier,
)
from mpxface._compute import devices
from mpxface.classifiers import NearestNeighborClassifier
from mpxface.exceptions import DeviceError
from mpxface.gallery import Gallery
from tests.cli.conftest import mpxface  # noqa: F401
from tests.helpers import run_python

pytestmark = pytest.mark.gpu

MODELS = [
    MacropixelClassifier(3, 1, (4, 3), n_repeats=3),
    FusedMacropixelClassifier(channels="plain", pad=False, mirror=False),
    DenseLBPClassifier(radius=1),
    SparseBinaryPatternClassifier(),
    LBPHistogramClassifier(cells=2),
    EMDLPPClassifier(n_neighbors=2, blocks=1, cells=2),
    BlockEMDLPPClassifier(n_neighbors=2, blocks=(1, 2), cells=2),
]


@pytest.fixture(scope="module")
def tied():
    """Seven images, of which two people share one and another is black."""
    images = np.random.default_rng(0).integers(0, 256, (7, 10, 12), np.uint8)
    images[1], images[5] = images[0], 0
    return images, np.array(list("abcabcc"))


@pytest.fixture
def launches(gpu, monkeypatch):
    """The names of the kernels that are launched."""
    names, kind = [], gpu.kernels("runtime").Kernel
    launch = kind.launch

    def record(kernel, *arguments):
        names.append(kernel.function.__name__)
        launch(kernel, *arguments)

    monkeypatch.setattr(kind, "launch", record)
    return names


@pytest.mark.slow
@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_scores_have_the_cpus_bits_and_the_model_moves_to_a_cpu(model, tied, launches, monkeypatch):
    images, labels = tied
    expected = clone(model).fit(images[:6], labels[:6]).decision_function(images[[0, 5, 6]])
    assert not launches
    fitted = clone(model).set_params(device="cuda").fit(images[:6], labels[:6])
    np.testing.assert_array_equal(fitted.decision_function(images[[0, 5, 6]]), expected)
    assert launches

    pickled = pickle.dumps(fitted)
    assert b"numba" not in pickled
    launches.clear()
    monkeypatch.setattr(devices, "_what_cuda_lacks", lambda: "there is none")
    moved = pickle.loads(pickled).set_params(device="cpu")
    np.testing.assert_array_equal(moved.decision_function(images[[0, 5, 6]]), expected)
    assert not launches


@pytest.mark.slow
def test_a_model_from_a_gpu_predicts_where_there_is_none_and_says_so(tied, tmp_path):
    model = clone(MODELS[0]).set_params(device="cuda").fit(*tied)
    (tmp_path / "model").write_bytes(pickle.dumps((model, tied[0])))
    script = "import pickle; m, X = pickle.load(open('model', 'rb')); print(*m.predict(X))"
    elsewhere = {"NUMBA_ENABLE_CUDASIM": 0, "CUDA_VISIBLE_DEVICES": ""}
    process = run_python("-c", script, cwd=tmp_path, **elsewhere)
    assert process.stdout.split() == list(clone(MODELS[0]).fit(*tied).predict(tied[0]))
    assert "runs on the CPU" in process.stderr


@pytest.mark.parametrize("model", MODELS[:2], ids=["macropixel", "fused"])
def test_shared_splits_and_vote_maps_have_the_cpus_bits(model, tied):
    images, labels = tied[0][:, :7, :8] / 7.0, tied[1]
    splits = [([0, 1, 3, 4], [2, 6]), ([0, 2, 3, 4], [1, 6]), ([0, 1, 2, 3, 4], [1, 2, 6])]
    on_gpu = clone(model).set_params(device="cuda")
    both = (each.score_splits(images, labels, splits) for each in (on_gpu, model))
    for found, expected in zip(*both, strict=True):
        np.testing.assert_array_equal(found, expected)
    fitted = clone(model).fit(images[:4], labels[:4])
    expected = fitted.vote_maps(images[5:])
    np.testing.assert_array_equal(fitted.set_params(device="cuda").vote_maps(images[5:]), expected)


@pytest.mark.parametrize("model", [MODELS[0], MODELS[2]], ids=["macropixel", "dense-lbp"])
def test_the_gallery_stays_on_the_gpu(model, tied, monkeypatch):
    kept, keep = [], devices.CudaDevice.keep
    monkeypatch.setattr(devices.CudaDevice, "keep", lambda *given: kept.append(1) or keep(*given))
    fitted = clone(model).fit(*tied).set_params(device="cuda")
    for image in tied[0][:2]:
        fitted.predict([image])
    assert len(kept) == 1


@pytest.mark.parametrize(
    "model", [NearestNeighborClassifier("cosine"), EMDLPPClassifier(preset="supervised", blocks=1)]
)
def test_a_job_without_a_kernel_does_not_run_on_the_cpu_unsaid(model, tied):
    with pytest.raises(DeviceError, match="device='cpu'"):
        model.set_params(device="cuda").fit(*tied)


def test_eval_runs_on_the_gpu(mpxface, tied, launches):  # noqa: F811
    np.savez("few.npz", X=tied[0][2:], y=list("aabbb"))
    command = "eval --db few.npz --train 1 --splits 2 --stride 4 --format json --device"
    errors = [
        json.loads(mpxface(f"{command} {device}").stdout)["results"][0]["split_errors"]
        for device in ("cpu", "cuda")
    ]
    assert errors[0] == errors[1]
    assert "match" in launches


def test_a_gallery_identifies_on_the_gpu(mpxface, faces, launches):  # noqa: F811
    from PIL import Image

    options = {"method": "macropixel", "parameters": {"shift": 0, "stride": 40}, "cropped": True}
    Gallery("people.db").enroll(faces[0][:20:10], ["Ada", "Bo"], **options)
    Image.fromarray(faces[0][1]).save("probe.png")
    command = "identify people.db probe.png --format json --device"
    assert mpxface(f"{command} cuda").stdout == mpxface(f"{command} cpu").stdout
    assert "match" in launches
    Gallery("people.db").configure(method="eigenfaces")
    assert "eigenfaces has no CUDA kernels" in mpxface(f"{command} cuda", fails=True).stderr


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:Skipped a comparison")
def test_bench_compares_every_job_with_the_cpu(mpxface):  # noqa: F811
    rows = json.loads(mpxface("bench --device cuda --quick --format json").stdout)["results"]
    assert [row["agreement"] for row in rows if "CPU" in row["peer"]] == [1] * 7

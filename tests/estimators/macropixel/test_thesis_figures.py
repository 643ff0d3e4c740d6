import pytest

from mpxface import MacropixelClassifier
from mpxface.datasets import load
from mpxface.evaluation import evaluate


def errors(benchmark_file, name, **parameters):
    faces = load(benchmark_file(f"{name}.mat"))
    splits = benchmark_file(f"{name.split('_')[0]}_splits.zip")
    model = MacropixelClassifier(**parameters)
    results = evaluate(model, faces.images, faces.target, train=[2, 5], splits=splits)
    assert [result.splits for result in results] == [50, 50]
    return [result.error_percent for result in results]


@pytest.mark.parametrize(
    ("name", "stride", "table_5_10"),
    [
        ("ORL_32x32", 4, [13.26, 1.94]),
        ("ORL_32x32", 2, [9.66, 0.83]),
        ("ORL_32x32", 1, [9.65, 0.89]),
        ("ORL_64x64", 4, [9.62, 1.16]),
        ("ORL_64x64", 1, [8.01, 0.69]),
        ("Yale_32x32", 4, [24.93, 14.02]),
        ("Yale_32x32", 1, [25.55, 14.66]),
        ("Yale_64x64", 4, [14.94, 6.15]),
    ],
)
def test_unweighted_errors_are_the_thesis_figures(benchmark_file, name, stride, table_5_10):
    found = errors(benchmark_file, name, stride=stride, weights=None)
    assert found == pytest.approx(table_5_10, abs=0.7)


@pytest.mark.parametrize("name", ["Yale_32x32", "Yale_64x64"])
def test_weighting_lowers_the_error_on_yale(benchmark_file, name):
    weighted = errors(benchmark_file, name, stride=4)
    unweighted = errors(benchmark_file, name, stride=4, weights=None)
    assert all(lower < higher - 1 for lower, higher in zip(weighted, unweighted, strict=True))

"""On the benchmark files, the experiments that should reproduce do."""

import pytest

from mpxface.reproduction import reproduce


def test_the_thesis_on_yale(benchmark_file, tmp_path):
    benchmark_file("Yale_32x32.mat"), benchmark_file("Yale_splits.zip")
    table = reproduce("macropixel", "5.6", cache=tmp_path).tables["5.6"]
    assert {(cell.splits, cell.quick, cell.stand_in) for cell in table.cells} == {
        (50, False, False)
    }
    for size in range(2, 9):
        plain, mapped = table["original", size], table["Yale map", size]
        assert plain.measured == pytest.approx(plain.published, abs=0.7)
        assert mapped.measured < plain.measured


def test_the_sparse_patterns_on_yale_b_and_the_stand_in_for_put(benchmark_file, tmp_path):
    benchmark_file("CroppedYale_48x42.zip"), benchmark_file("pointing04_crops96.zip")
    tables = reproduce("sparse-binary", [1, "fig4b"], cache=tmp_path).tables
    for cell in (tables["1"]["Proposed", subset] for subset in (1, 2, 5)):
        assert cell.measured == pytest.approx(cell.published, abs=1.5)
    assert tables["fig4b"]["Proposed", 1].measured > tables["fig4b"]["PCA", 1].measured + 10
    assert tables["fig4b"].stand_ins[0].startswith("Pointing'04 head poses, in place of PUT.zip")

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import mpxface
from mpxface.exceptions import MpxfaceError
from mpxface.reproduction import reproduce
from mpxface.reproduction._cache import ExperimentResult, ResultCache
from mpxface.reproduction._experiments import DataSpec, Experiment, model
from mpxface.reproduction._sources import source_digest
from mpxface.reproduction._units import make_plan
from tests.helpers import run_python
from tests.reproduction.files import write_ar, write_crops


def run(tables="5.6", **options):
    return reproduce("macropixel", tables, **{"splits": 2} | options)


def counts(report):
    return report.n_computed, report.n_reused


def figures(report):
    return [cell.measured for table in report.tables.values() for cell in table.cells]


def test_a_second_run_reuses_everything_and_says_so(yale):
    first, second = run(), run(n_jobs=1)
    assert (counts(first), counts(second)) == ((21, 0), (0, 21))
    assert figures(first) == figures(second)
    assert {cell.reused for cell in first.tables["5.6"].cells} == {False}
    assert {cell.reused for cell in second.tables["5.6"].cells} == {True}


@pytest.mark.parametrize("change", [{"seed": 1}, {"splits": 3}, {"recompute": True}], ids=str)
def test_other_options_compute_again(yale, change):
    run()
    assert counts(run(**change)) == (21, 0)


def test_data_counts_by_its_content_and_not_its_place(yale, tmp_path, monkeypatch):
    before = run()
    monkeypatch.setenv("MPXFACE_DATA", str(shutil.copytree(yale.parent, tmp_path / "moved")))
    assert counts(run()) == (0, 21)
    write_crops(tmp_path / "moved" / yale.name, first=10)
    after = run()
    assert counts(after) == (21, 0)
    assert figures(after) != figures(before)


def test_a_folder_counts_by_its_files_and_their_names(data):
    write_ar(data, 1)
    digests = [source_digest("ar")]
    (data / "AR/m-001-01.bmp").rename(data / "AR/m-001-00.bmp")
    digests.append(source_digest("ar"))
    shutil.copy(data / "AR/m-001-02.bmp", data / "AR/m-001-00.bmp")
    assert len({*digests, source_digest("ar")}) == 3


def test_settings_count_by_their_values(yale):
    def key(device="cpu", **settings):
        experiment = Experiment(
            DataSpec("cai-yale-32", n_splits=2), model("macropixel", **settings), 2
        )
        return make_plan([experiment], None, 0, None, device).keys[experiment]

    assert key() == key(n_repeats=100)
    assert len({key(), key(n_repeats=99), key(stride=2), key("cuda")}) == 4


def test_an_edit_to_the_code_changes_its_hash(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(mpxface.__file__).parent, tmp_path / "mpxface", ignore=ignored)
    script = "from mpxface.reproduction._cache import code_digest; print(code_digest())"
    before = run_python("-c", script, cwd=tmp_path).stdout
    with (tmp_path / "mpxface/kernels/simd.py").open("a") as file:
        file.write("LANES = 4\n")
    assert run_python("-c", script, cwd=tmp_path).stdout != before


def test_results_of_other_code_are_not_reused(yale, monkeypatch):
    run()
    for module in ("_units", "_measures"):
        monkeypatch.setattr(f"mpxface.reproduction.{module}.code_digest", lambda: "other")
    assert counts(run()) == (21, 0)


def test_cells_that_tables_share_are_computed_once(yale):
    # Both have the row without weights or overlap.
    report = run(["5.6", "5.10"])
    assert sum(figure is not None for figure in figures(report)) == 42
    assert counts(report) == (35, 0)


def test_an_interrupted_run_keeps_what_it_finished(yale, tmp_path):
    def stop_at_second(stage, fraction):
        if stage.startswith("2 of 3"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run(progress=stop_at_second)
    resumed = run()
    assert counts(resumed) == (14, 7)
    assert figures(resumed) == figures(run(cache=tmp_path / "fresh"))


def test_damaged_results_are_computed_again(yale):
    before = run()
    cut, emptied, edited, swapped, other = sorted(before.cache.iterdir())[:5]
    cut.write_text(cut.read_text()[:20])
    emptied.write_text("[]")
    edited.write_text(json.dumps(json.loads(edited.read_text()) | {"outcome": [[1.5], 2]}))
    shutil.copy(other, swapped)
    after = run()
    assert counts(after) == (4, 17)
    assert figures(after) == figures(before)


def test_readers_never_see_half_of_a_concurrent_write(tmp_path):
    result = ExperimentResult([0.1] * 2000, 2000)

    def write_and_read(_):
        cache = ResultCache(tmp_path / "results")
        cache.put("key", result)
        return cache.get("key")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(write_and_read, range(40))) == [result] * 40
    assert [path.name for path in (tmp_path / "results").iterdir()] == ["key.json"]


def test_a_cache_that_cannot_be_written_costs_one_warning(yale):
    with pytest.warns(UserWarning, match="cannot be resumed") as caught:
        report = run(cache=yale / "results")
    assert len(caught) == 1
    assert None not in figures(report)


def test_a_worker_refuses_other_code_or_data(yale, monkeypatch):
    def with_other_code(client, work, units, in_order):
        return [work(replace(unit, code="other"), 1) for unit in units]

    def with_other_data(client, work, units, in_order):
        write_crops(yale, first=20)
        return [work(unit, 1) for unit in units]

    write_crops(yale, first=30)
    for mapper, cause in (
        (with_other_code, "another mpxface"),
        (with_other_data, r"Yale_32x32\.mat is not what it was"),
    ):
        monkeypatch.setattr("mpxface.reproduction._measures.map_on", mapper)
        with pytest.raises(MpxfaceError, match=cause):
            run(client="stand-in")

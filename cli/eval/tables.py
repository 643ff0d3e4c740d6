"""Word the results of ``mpxface eval`` as the lines and tables that people read."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from .measures import Measures

# These say how a result was computed, and cannot change it.
_UNLISTED_PARAMETERS = ("image_shape", "n_jobs", "device")
_SAMPLES = {
    "people": "take the people as the sample, since the splits reuse their photos",
    "splits": "take the splits as the sample, with Nadeau and Bengio's correction for overlap",
}
_NONE, _UNRESOLVED = "n/a", "unresolved"

# The JSON document, and each entry of its results.
type Run = dict[str, Any]
type Row = dict[str, Any]


class TextTable(NamedTuple):
    """Cells as text, with what a reader must know about them."""

    title: str
    rows: list[dict[str, str]]
    notes: list[str]
    n_text_columns: int = 1


def describe_run(run: Run) -> list[str]:
    """Return lines about the data and the splits."""
    splits = (
        f"random, seed {run['seed']}"
        if isinstance(run["splits"], int)
        else run["protocol"] or run["splits"] or f"fixed, with probes from {run['probes']}"
    )
    if numbers := run["only_splits"]:
        is_range = 1 < len(numbers) == numbers[-1] - numbers[0] + 1
        splits += f", only {numbers[0]}-{numbers[-1]}" if is_range else f", only {numbers}"
    data = "{dataset}, {images} images of {people} people at {size}".format(**run)
    if run["embeddings"]:
        data = "{dataset}, {images} embeddings of {people} people".format(**run)
    detected = (
        ", cropped to detected faces" if run["detector"] == "cascade" else ", aligned by YuNet"
    )
    lines = [f"Data: {data}{detected * run['detect']}", f"Splits: {splits}"]
    if run["distort"]:
        chosen = run["distort_images"]
        lines.append(
            f"Distorted: {run['distort']}, in {f'images {chosen}' if chosen else 'the probes'}"
        )
    return lines


def describe_methods(run: Run) -> list[str]:
    """Return a line of parameters for each method."""
    methods = {row["method"]: list_parameters(row) for row in run["results"]}
    return [f"{method}: {listed or 'no parameters'}" for method, listed in methods.items()]


def describe_settings(run: Run) -> list[str]:
    """Return those lines, and then the versions that the results depend on."""
    versions = ", ".join(f"{name} {version}" for name, version in run["versions"].items())
    return [*describe_methods(run), versions]


def list_parameters(row: Row) -> str:
    """Return the parameters that a result depends on."""
    return " ".join(
        " ".join(f"{name}={value}".split())
        for name, value in row["parameters"].items()
        if name.split("__")[-1] not in _UNLISTED_PARAMETERS
    )


def list_errors(row: Row) -> str:
    """Return each split's error."""
    return " ".join(f"{error:.2f}" for error in row["split_errors"])


def list_failures(failures: dict[str, str]) -> list[str]:
    """Return a line for each method that failed."""
    return [f"{method} failed: {cause}" for method, cause in failures.items()]


def make_tables(run: Run, measures: Measures) -> list[TextTable]:
    """Return the errors, and then whichever other tables were asked for."""
    rows = run["results"]
    tables = [_errors(rows, measures, by_subset=run["protocol"] == "lighting-subsets")]
    if compared := [row for row in rows if row.get("comparison")]:
        tables.append(_comparisons(compared))
    if measures.metrics:
        tables.append(_metrics(rows, measures))
    if measures.open_set:
        tables.append(_open_set(rows, measures))
    return tables


def per_person_table(rows: list[Row]) -> TextTable:
    """Return everyone's errors, the worst of each method and gallery size first."""
    cells = [
        {
            "method": row["method"],
            "person": str(each["person"]),
            "most taken for": "" if each["taken_for"] is None else str(each["taken_for"]),
            "images per person": str(row["train"]),
            "probes": str(each["probes"]),
            "errors": str(each["errors"]),
            "error %": f"{each['error_percent']:.2f}",
        }
        for row in rows
        for each in row["per_person"]
    ]
    return TextTable("Errors of each person", cells, ["Counts are summed over the splits."], 3)


def score_caveats(rows: list[Row]) -> list[str]:
    """Return why any rank or verification figure is missing or doubtful."""
    notes = _unresolved(rows, "metrics", "impostor scores")
    if unscored := {row["method"]: 0 for row in rows if row.get("metrics", ...) is None}:
        notes.append(
            f"{', '.join(unscored)}: ranks and curves need decision_function or predict_proba."
        )
    ties = {row["method"]: 0.0 for row in rows}
    for row in filter(lambda row: row.get("metrics"), rows):
        ties[row["method"]] = max(ties[row["method"]], row["metrics"]["tied_percent"])
    if tied := ", ".join(
        f"{method} (up to {share:.3g}%)" for method, share in ties.items() if share
    ):
        notes.append(f"Probes whose person ties for first place, so that predict decides: {tied}.")
    return notes


def open_set_caveats(rows: list[Row]) -> list[str]:
    """Return why any open-set figure is missing."""
    return _unresolved(rows, "open_set", "probes of strangers")


def _errors(rows: list[Row], measures: Measures, by_subset: bool) -> TextTable:
    is_full = measures.metrics or "comparison" in rows[0] or measures.interval != "people"
    is_timed = is_full and rows[0]["fit_seconds"] is not None
    table = TextTable("Errors", [], [])
    for row in rows:
        cells = _key(row) | {
            "splits": str(row["splits"]),
            "error %": f"{row['error_percent']:.2f} ± {row['error_std']:.2f}",
            "seconds": f"{row['seconds']:.2f}",
        }
        if is_full:
            cells["95% interval"] = _span(row["error_interval"])
        if is_timed:
            cells["fit s"] = _number(row["fit_seconds"], ".3f")
            cells["predict s"] = _number(row["predict_seconds"], ".3f")
        if by_subset:
            cells["error % by subset"] = list_errors(row)
        table.rows.append(cells)
    if is_full:
        table.notes.append(
            f"± is the splits' standard deviation. Intervals {_SAMPLES[measures.interval]}."
        )
    if is_timed:
        table.notes.append(
            "Seconds cover all splits, which may share work. Fit and predict are for one split on "
            "its own. Compilation is not counted."
        )
    return table


def _comparisons(rows: list[Row]) -> TextTable:
    cells = [
        _key(row)
        | {
            "difference in error": f"{test['difference']:+.2f}",
            "95% interval": _span(test["interval"], "+.2f"),
            "p": _p_value(test["p_value"]),
            "Holm p": _p_value(test["p_holm"]),
        }
        for row in rows
        for test in [row["comparison"]]
    ]
    note = (
        "Paired on the same probes; below zero is better. Holm p allows for testing several "
        "methods at one gallery size."
    )
    return TextTable(f"Against {rows[0]['comparison']['baseline']}", cells, [note])


def _metrics(rows: list[Row], measures: Measures) -> TextTable:
    cells = [
        _key(row)
        | {f"rank {k} %": _number(own and own["rank_percent"][str(k)]) for k in measures.rank}
        | {"EER %": _number(own and own["eer_percent"])}
        | _accepts(own, measures.far, "TAR % at FAR {:g}%")
        for row in rows
        for own in [row["metrics"]]
    ]
    note = (
        "Each probe claims to be everyone enrolled. EER is the equal error rate, and TAR and FAR "
        "are true and false accepts."
    )
    return TextTable("Ranks and verification", cells, [note, *score_caveats(rows)])


def _open_set(rows: list[Row], measures: Measures) -> TextTable:
    cells = [
        _key(row) | _accepts(row["open_set"], measures.stranger_far, "named % at FAR {:g}%")
        for row in rows
    ]
    count = measures.strangers if measures.strangers >= 1 else f"{measures.strangers:.0%}"
    note = (
        f"Known probes accepted under the right name, with {count} of the people left out of each "
        "fit. FAR is the share of their probes accepted."
    )
    return TextTable("Open set", cells, [note, *open_set_caveats(rows)])


def _unresolved(rows: list[Row], part: str, what: str) -> list[str]:
    short = [
        row[part] for row in rows if row.get(part) and None in row[part]["tar_percent"].values()
    ]
    if not short:
        return []
    fewest = min(each["impostors"] for each in short)
    return [
        f"Some false-accept rates are {_UNRESOLVED}: a split has as few as {fewest:,} {what}, "
        f"which cannot measure a rate below {100 / fewest:.3g}%."
    ]


def _accepts(curve: Row | None, rates: Sequence[float], heading: str) -> dict[str, str]:
    return {
        heading.format(100 * rate): (
            _number(curve["tar_percent"][f"{rate:g}"], missing=_UNRESOLVED) if curve else _NONE
        )
        for rate in rates
    }


def _key(row: Row) -> dict[str, str]:
    return {"method": row["method"], "images per person": str(row["train"])}


def _number(value: float | None, form: str = ".2f", missing: str = _NONE) -> str:
    return missing if value is None else format(value, form)


def _p_value(p_value: float | None) -> str:
    return "< 0.0001" if p_value is not None and p_value < 1e-4 else _number(p_value, ".4f")


def _span(ends: tuple[float, float] | None, form: str = ".2f") -> str:
    return f"{ends[0]:{form}} to {ends[1]:{form}}" if ends else _NONE

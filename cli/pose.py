"""``mpxface pose``."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mpxface._registry import POSE_METHODS
from mpxface._utils.progress import ProgressCallback

from . import output
from .options import (
    Commands,
    Setting,
    detector_option,
    format_option,
    jobs_option,
    merge_settings,
    seed_option,
    together,
)
from .wording import count, describe_box

if TYPE_CHECKING:
    from mpxface._estimators.pose.base import PoseClassifier
    from mpxface.pose import Pose, PosedFaces, PoseResult

_TRAINING_OPTIONS = [
    click.option(
        "--db",
        default="pointing04",
        show_default=True,
        metavar="NAME|PATH",
        help="Or a folder or archive with Pointing'04's or FERET's file names, or with a folder "
        "per pose; or a CSV list of paths, poses and people.",
    ),
    click.option("--axis", type=click.Choice(["pan", "tilt"]), default="pan", show_default=True),
    click.option("--poses", metavar="A,B,...", help="Use only these poses."),
    click.option(
        "--within",
        type=click.FloatRange(0),
        help="Use only photos whose other angle is at most this.",
    ),
    click.option(
        "--cropped/--detect",
        default=None,
        help="Take each image as a face square, or search it. [default: decided from the images]",
    ),
    click.option(
        "--method", type=click.Choice(list(POSE_METHODS)), default="dense-sift", show_default=True
    ),
    click.option(
        "--set", "settings", type=Setting(), multiple=True, help="A parameter of the method."
    ),
    detector_option,
    seed_option,
    jobs_option,
]


@click.group(cls=Commands)
def pose() -> None:
    """Tell which way heads are turned.

    \b
    Examples:
      mpxface pose eval --db pointing04 --plot poses.png
      mpxface pose train pan.npz --db pointing04
      mpxface pose predict pan.npz photos/
    """


@pose.command("eval")
@together(_TRAINING_OPTIONS)
@click.option(
    "--probes", metavar="PATH", help="Test these photos instead, read as 'predict' would."
)
@click.option("--folds", type=click.IntRange(2), default=5, show_default=True)
@click.option("--mix-people", is_flag=True, help="Let folds share people, which flatters a method.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Draw the confusion matrix and the ROC curves in this PNG or JPEG file.",
)
@format_option
def evaluate(
    probes: str | None,
    folds: int,
    mix_people: bool,
    plot: Path | None,
    output_format: str,
    **options: Any,
) -> None:
    """Cross-validate a method, keeping people apart."""
    from mpxface.pose import evaluate_poses

    estimator = _make_estimator(options)
    with output.show_progress() as progress, output.announce_compilation():
        faces = _load(options, progress)
        as_probes = options | {"db": probes, "cropped": False}
        tested = None if probes is None else _load(as_probes, progress)
        result = evaluate_poses(
            estimator,
            faces,
            probes=tested,
            n_folds=folds,
            mix_people=mix_people,
            seed=options["seed"],
            progress=progress,
        )
    given = "db", "axis", "poses", "within", "cropped", "method", "seed"
    run = {key: options[key] for key in given} | {
        "detector": options["detector"] or "cascade",
        "probes": probes,
        "folds": folds,
        "mix_people": mix_people,
        "faces": len(result.truth),
        "no_face": len((tested or faces).faceless),
        "accuracy_percent": 100 * result.accuracy,
        "class_error_degrees": result.class_error,
        "angle_error_degrees": result.angle_error,
    }
    if output_format == "json":
        output.print_json(
            run
            | {"parameters": estimator.get_params(), "versions": output.versions()}
            | {"classes": result.classes.tolist(), "confusion": result.confusion.tolist()}
            | {"per_class": result.per_class()}
        )
    elif output_format == "csv":
        columns = "pose", "faces", "sensitivity", "specificity", "auc"
        output.print_csv([{key: row[key] for key in columns} | run for row in result.per_class()])
    else:
        _print_result(run, result)
    if plot:
        from mpxface._io.pictures import save_figure
        from mpxface.plot._pose import draw_result

        save_figure(draw_result(result), plot, "pose plot")


@pose.command()
@click.argument("path", metavar="MODEL")
@together(_TRAINING_OPTIONS)
def train(path: str, **options: Any) -> None:
    """Fit a model and save it."""
    from mpxface.pose._model_files import MODEL_FILE, save_pose_model

    estimator, _ = _make_estimator(options), MODEL_FILE.check_target(path)
    with output.show_progress() as progress, output.announce_compilation():
        faces = _load(options, progress)
        save_pose_model(estimator.fit(faces.images, faces.target), path)
    kind = "unordered poses" if estimator.angles_ is None else f"angles of {options['axis']}"
    click.echo(
        f"Saved {output.printable(path)}: {len(estimator.classes_)} {kind}, from "
        f"{count(len(faces.images), 'face')}."
    )
    _say_if_unordered(estimator.angles_)


@pose.command()
@click.argument("path", metavar="MODEL")
@click.argument("photos", nargs=-1, required=True)
@click.option("--cropped", is_flag=True, help="Take each image as a face square.")
@detector_option
@jobs_option
@format_option
@output.count_omissions()
def predict(
    path: str,
    photos: tuple[str, ...],
    cropped: bool,
    detector: str | None,
    n_jobs: int | None,
    output_format: str,
) -> None:
    """Estimate the pose of every face in files, folders and archives of photos.

    The exit status is 1 if any photo could not be read.
    """
    from mpxface.detection import Box
    from mpxface.pose import load_pose_model, predict_poses

    with output.announce_compilation():
        model = load_pose_model(path, n_jobs=n_jobs)
        rows = list(predict_poses(model, photos, cropped=cropped, detector=detector or "cascade"))
    records = [dataclasses.asdict(row) for row in rows]
    if output_format == "json":
        output.print_json(records)
    elif output_format == "csv":
        for record in records:
            record.update(zip(Box._fields, record.pop("box") or [None] * 4, strict=True))
        output.print_csv(records)
    else:
        output.print_table(list(map(_table_row, rows)), n_text_columns=2)
    if errors := [row.error for row in rows if row.error]:
        raise click.ClickException(f"{count(len(errors), 'photo')} could not be read. {errors[0]}")


def _table_row(row: Pose) -> dict[str, str]:
    cells = {"file": row.file, "status": row.status, "pose": row.pose, "angle": row.angle}
    texts = {heading: "" if cell is None else str(cell) for heading, cell in cells.items()}
    return texts | {"box": describe_box(row.box)}


def _make_estimator(options: dict[str, Any]) -> PoseClassifier:
    estimator, given = POSE_METHODS[options["method"]].make(), merge_settings(options["settings"])
    if unknown := sorted(given.keys() - estimator.get_params()):
        raise click.UsageError(
            f"{unknown[0]} is not a parameter of {options['method']}. Choose from "
            f"{', '.join(estimator.get_params())}."
        )
    shared = {"random_state": options["seed"], "n_jobs": options["n_jobs"]}
    return estimator.set_params(**shared | given)


def _load(options: dict[str, Any], progress: ProgressCallback) -> PosedFaces:
    from mpxface.pose import load_poses

    typed = options["poses"]
    poses = None if typed is None else [pose.strip() for pose in typed.split(",")]
    shared = {key: options[key] for key in ("within", "cropped", "n_jobs")}
    shared["detector"] = options["detector"] or "cascade"
    with output.count_omissions():
        return load_poses(options["db"], options["axis"], poses=poses, progress=progress, **shared)


def _say_if_unordered(angles: object) -> None:
    if angles is None:
        click.echo(
            "The labels are taken as unordered classes. For angles, give --set "
            "\"label_angles={'left': 45, ...}\", or label_angles=degrees if that is what they are.",
            err=True,
        )


def _print_result(run: dict[str, Any], result: PoseResult) -> None:
    folds = "that share people" if run["mix_people"] else "with people kept apart"
    missed = f" ({count(run['no_face'], 'more photo')} had none)" if run["no_face"] else ""
    click.echo(f"{run['method']} on {count(run['faces'], 'face')}{missed}, in folds {folds}")
    click.echo(f"Accuracy: {result.accuracy:.1%}")
    if result.angles is not None:
        click.echo(
            f"Mean {run['axis']} error: {result.class_error:.2f} degrees by class, "
            f"{result.angle_error:.2f} by continuous angle"
        )
    click.echo()
    names = [str(label) for label in result.classes.tolist()]
    counts = dict(zip(result.classes.tolist(), result.confusion.tolist(), strict=True))
    output.print_table(
        [
            {"true pose": str(row["pose"])}
            | {f"as {name}": str(n) for name, n in zip(names, counts[row["pose"]], strict=True)}
            | {key: f"{row[key]:.3f}" for key in ("sensitivity", "specificity", "auc")}
            for row in result.per_class()
        ]
    )
    _say_if_unordered(result.angles)

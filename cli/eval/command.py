"""The options of ``mpxface eval``. All else is imported only when it runs."""

import re
import shlex
import textwrap
from pathlib import Path
from typing import Any

import click
from click.shell_completion import CompletionItem

from mpxface._registry import NAMED_METHODS

from .. import options
from ..options import DistortionStep, Numbers, Rates, Setting, Size, Stride

# Click would break these names at their hyphens.
_METHOD_LIST = textwrap.fill(f"Methods: {', '.join(NAMED_METHODS)}", 76, break_on_hyphens=False)
_FILE = click.Path(dir_okay=False, path_type=Path)
_IMPORTABLE = re.compile(r"\w+(\.\w+)*:\w+(\.\w+)*")


class MethodName(click.ParamType):
    """A registered method, ``all``, or ``package.module:Class``."""

    name = "method"

    def convert(self, value: str, param: object, ctx: object) -> str:
        """Check the option's text."""
        if value not in (*NAMED_METHODS, "all") and not _IMPORTABLE.fullmatch(value):
            self.fail(
                f"{value!r} is not 'all', your own package.module:Class, or one of "
                f"{', '.join(NAMED_METHODS)}."
            )
        return value

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        """Offer the registered names."""
        return click.Choice([*NAMED_METHODS, "all"]).shell_complete(ctx, param, incomplete)


class _RecordingCommand(click.Command):
    """Keeps its arguments as they were typed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["mpxface.command"] = shlex.join(["mpxface", "eval", *args])
        return super().parse_args(ctx, args)


@click.command("eval", cls=_RecordingCommand, epilog=f"\b\n{_METHOD_LIST}")
@click.option(
    "--db",
    default="orl",
    show_default=True,
    metavar="NAME|PATH",
    help="A name from 'mpxface datasets', a folder per person, a zip of one, a CSV list of "
    "paths and names, a .npz or a .mat.",
)
@options.name_level_option
@click.option(
    "--min-photos",
    type=click.IntRange(1),
    default=1,
    help="Use only people who have this many photos.",
)
@click.option("--people", type=click.IntRange(2), help="Use only the first so many people.")
@click.option("--every", type=click.IntRange(1), help="Use only every Nth image of a person.")
@click.option("--detect", is_flag=True, help="Replace each photo by its largest face, at 64x64.")
@options.detector_option
@click.option(
    "--size",
    type=Size(),
    help="Resize the images, or 'native'. [default: 32x32 for orl, else native]",
)
@click.option(
    "--smoothing",
    type=click.Choice(["bicubic", "bilinear", "box"]),
    default="bicubic",
    show_default=True,
    help="The filter that resizes; box averages areas.",
)
@click.option(
    "--train",
    type=Numbers(),
    multiple=True,
    help="Gallery images per person. [default: 2-8, or the sizes in the split files]",
)
@click.option(
    "--splits",
    default="10",
    show_default=True,
    metavar="COUNT|PATH",
    help="How many random splits, or Cai's split files.",
)
@click.option(
    "--protocol",
    type=click.Choice(["ten-fold", "one-image", "lighting-subsets", "frontal-light", "ar-neutral"]),
    help="A paper's own splits, instead of --train and --splits.",
)
@click.option("--gallery", metavar="PATH", help="Instead of --db, enroll these images, and...")
@click.option("--probes", metavar="PATH", help="...identify these. Each is like a --db.")
@click.option(
    "--pairs",
    type=_FILE,
    multiple=True,
    help="Instead verify the pairs in this list, by default with fused. It is LFW's pairs.txt, or "
    "has rows of path,path,same. Several are joined.",
)
@click.option(
    "--train-pairs", type=_FILE, multiple=True, help="Learn from these, not from other folds."
)
@click.option("--only-splits", type=Numbers(), help="Run only these splits, such as 21-50.")
@click.option(
    "--distort",
    type=DistortionStep(),
    multiple=True,
    help="Distort the probes: noise, barrel, pincushion, warp, translation, rotation, eyes or "
    "mouth. Repeatable.",
)
@click.option(
    "--distort-images",
    type=Numbers(),
    help="Instead of the probes, distort these images of each person, such as 2,6,9.",
)
@click.option(
    "--method",
    "methods",
    type=MethodName(),
    metavar="NAME|all|MODULE:CLASS",
    multiple=True,
    default=["macropixel"],
    show_default=True,
    help="One listed below, all of them, or your own classifier. Repeat it to compare methods "
    "with the first, on the same splits.",
)
@click.option("--stride", type=Stride(), help="The step between patches; 4 is the original method.")
@click.option("--patch-size", type=click.IntRange(1), help="The side of a patch.")
@click.option(
    "--shift", type=click.IntRange(0), help="How far a patch, or a gallery image, may move."
)
@click.option("--weights", metavar="learn|none|FILE", help="What each location's vote is worth.")
@click.option(
    "--save-weights",
    type=_FILE,
    help="Save the map learned on the first split of the smallest gallery, for --weights.",
)
@click.option("--set", "settings", type=Setting(), multiple=True, help="Any estimator parameter.")
@options.seed_option
@options.jobs_option
@click.option("--device", help="Where the kernels run. [default: cpu]")
@options.scheduler_option
@click.option(
    "--metrics",
    is_flag=True,
    help="Add ranks, equal error rates and true accepts, from scores.",
)
@click.option("--rank", type=Numbers(), help="The ranks for --metrics. [default: 1,5]")
@click.option("--far", type=Rates(), help="Its false-accept rates. [default: 1%,0.1%]")
@click.option(
    "--open-set", is_flag=True, help="Also run each split with some people left out of the fit."
)
@click.option("--strangers", type=click.IntRange(1), help="How many. [default: a quarter]")
@click.option("--stranger-far", type=Rates(), help="The shares to accept. [default: 10%,1%]")
@click.option("--per-person", is_flag=True, help="List each person's errors.")
@click.option(
    "--interval",
    type=click.Choice(["people", "splits"]),
    default="people",
    show_default=True,
    help="What intervals and paired tests take as the sample; splits is Nadeau and Bengio's.",
)
@click.option("--scores", type=_FILE, help="Save every probe's scores as .csv or .npz.")
@click.option("--report", type=_FILE, help="Write an HTML page of tables, curves and mistakes.")
@options.paper_format_option
def eval_command(**values: Any) -> None:
    """Measure identification error over splits into gallery and probes, or verify pairs.

    \b
    Examples:
      mpxface eval --db orl --stride 1
      mpxface eval --db photos/ --size 48x48 --train 2,5
      mpxface eval --db orl --size native --protocol ten-fold --method som-gmm
      mpxface eval --gallery gallery.csv --probes probes.csv --size 30x40 --method dense-lbp
      mpxface eval --db list.csv --detect --method fused
      mpxface eval --db Yale_32x32.mat --splits Yale_splits.zip --weights none
      mpxface eval --method all --train 3 --format markdown
      mpxface eval --method fused --method my_module:MyClassifier --report out.html
      mpxface eval --db lfw --pairs pairs.txt --detector yunet
    """
    if values["pairs"] or values["train_pairs"]:
        from .pairs import run_pairs

        return run_pairs(**values)
    from .running import run_eval

    del values["pairs"], values["train_pairs"]
    run_eval(**values)

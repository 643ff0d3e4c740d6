"""Options and value types that commands share."""

import ast
import copy
import functools
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import click

from mpxface._registry import DETECTORS

type Decorator = Callable[[Callable[..., None]], Callable[..., None]]


class Commands(click.Group):
    """Refuses an option that is given twice, where Click would drop the first value."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        """Find the command, and check its arguments."""
        name, command, rest = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _refuse_repeats(command, rest)
        return name, command, rest


def _refuse_repeats(command: click.Command, args: list[str]) -> None:
    options = [copy.copy(each) for each in command.params if isinstance(each, click.Option)]
    single = [option for option in options if not option.multiple]
    for option in single:
        option.multiple = True
    lenient = click.Command(command.name, params=list(options))
    parser = lenient.make_parser(click.Context(lenient, resilient_parsing=True))
    values, _, _ = parser.parse_args(list(args))
    for option in single:
        if len(set(given := values.get(option.name, ()))) > 1:
            raise click.UsageError(
                f"{option.opts[0]} and {option.secondary_opts[0]} contradict each other. Keep one."
                if option.is_flag
                else f"{option.opts[-1]} is given {len(given)} times ({', '.join(given)}), and "
                "takes one value. Keep one, or run the command once for each."
            )


def merge_settings(settings: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """Make a dict of the values of `Setting`, unless that would lose one."""
    merged: dict[str, Any] = {}
    for name, value in settings:
        if merged.setdefault(name, value) != value:
            raise click.UsageError(f"{name} is given twice, with different values. Keep one.")
    return merged


def _format_option(*formats: str) -> Decorator:
    return click.option(
        "--format",
        "output_format",
        type=click.Choice(formats),
        default="table",
        show_default=True,
        help="How to print the results.",
    )


format_option = _format_option("table", "json", "csv")
#: For commands whose tables go into papers. They pass the format to `output.print_table`.
paper_format_option = _format_option("table", "json", "csv", "markdown", "latex")
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    show_default=True,
    help="Seeds all that is random, such as the splits and the estimators.",
)
detector_option = click.option(
    "--detector",
    type=click.Choice(DETECTORS),
    help="What finds faces. yunet is a small network, downloaded once. [default: cascade]",
)
name_level_option = click.option(
    "--name-level",
    type=click.IntRange(1),
    help="Which part of a photo's path is the person: 2 for 2021/Ada/a.jpg. [default: worked out]",
)
jobs_option = click.option("--jobs", "n_jobs", type=int, help="Threads. [default: all cores]")
device_option = click.option(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    show_default=True,
    help="Where the kernels run, for the methods that have a choice.",
)
scheduler_option = click.option(
    "--scheduler", metavar="ADDRESS", help="Do the work on this Dask scheduler's workers."
)


def together(options: Sequence[Decorator]) -> Decorator:
    """Make one decorator of several options, which keep their order in the help."""
    return lambda command: functools.reduce(lambda done, add: add(done), options[::-1], command)


_SIZE = re.compile(r"\s*([1-9]\d{0,8})\s*[xX\u00d7]\s*([1-9]\d{0,8})\s*")


class Size(click.ParamType):
    """WIDTHxHEIGHT, converted to NumPy's (height, width), or the word ``native``."""

    name = "WIDTHxHEIGHT"

    def convert(self, value: str, param: object, ctx: object) -> tuple[int, int] | str:
        """Parse the option's text."""
        if value.lower() == "native":
            return "native"
        match = _SIZE.fullmatch(value)
        if not match:
            self.fail(f"{value!r} is not WIDTHxHEIGHT, such as 32x32, or 'native'.")
        return int(match[2]), int(match[1])


class Numbers(click.ParamType):
    """Positive whole numbers and ranges of them, such as ``3``, ``2,5`` or ``2-8``."""

    name = "N|N,N|N-N"

    def convert(self, value: str, param: object, ctx: object) -> list[int]:
        """Parse the option's text."""
        numbers: set[int] = set()
        for part in value.split(","):
            match = re.fullmatch(r"\s*(\d{1,5})\s*(?:[-\u2013]\s*(\d{1,5})\s*)?", part)
            span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
            if not span or span[0] < 1:
                self.fail(f"{value!r} is not like 3, 2,5 or 2-8, counting from 1.")
            numbers.update(span)
        return sorted(numbers)


class Rate(click.ParamType):
    """A rate between 0 and 1, such as ``0.01``, ``1e-3``, ``0.1%`` or ``0,1%``."""

    name = "RATE"

    def convert(self, value: str, param: object, ctx: object) -> float:
        """Parse the option's text."""
        text = value.strip().replace(",", ".")
        try:
            rate = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            self.fail(f"{value!r} is not one rate, such as 1% or 0.01.")
        if not 0 < rate < 1:
            self.fail(f"{value!r} is not between 0 and 1. One percent is 0.01, or 1%.")
        return rate


class Rates(click.ParamType):
    """A list of what `Rate` reads, such as ``1%,0.1%``, from the highest down."""

    name = "RATE[,RATE]"

    def convert(self, value: str, param: object, ctx: object) -> list[float]:
        """Parse the option's text."""
        rates = set()
        # No whole number is a rate, so a comma after one does not end it.
        for text in re.findall(r"(?:^|,)\s*((?:\d+,(?=\d))?[^,]*)", value):
            if match := re.fullmatch(r"([1-9]\d*),(\d+)\s*%\s*", text):
                self.fail(
                    f"The comma in {text!r} could be a decimal point or separate two rates. "
                    f"Write {match[1]}.{match[2]}% or {match[1]}%,{match[2]}%."
                )
            rates.add(float(f"{Rate().convert(text, param, ctx):g}"))
        return sorted(rates, reverse=True)


class Stride(click.ParamType):
    """One step, or ``ROWS,COLUMNS``."""

    name = "N|ROWS,COLUMNS"

    def convert(self, value: str, param: object, ctx: object) -> int | tuple[int, int]:
        """Parse the option's text."""
        match = re.fullmatch(r"\s*([1-9]\d{0,8})\s*(?:,\s*([1-9]\d{0,8})\s*)?", value)
        if not match:
            self.fail(f"{value!r} is not a step of 1 or more, or two such as 2,1.")
        return (int(match[1]), int(match[2])) if match[2] else int(match[1])


class Setting(click.ParamType):
    """NAME=VALUE, where the value is a Python literal, a size as `Size` reads it, or text."""

    name = "NAME=VALUE"

    def convert(self, value: str, param: object, ctx: object) -> tuple[str, object]:
        """Parse the option's text."""
        name, equals, text = (piece.strip() for piece in value.partition("="))
        if not (name and equals):
            self.fail(f"{value!r} is not NAME=VALUE, such as n_repeats=25.")
        if size := _SIZE.fullmatch(text):
            text = f"{size[2]}, {size[1]}"
        elif match := re.fullmatch(r"(\d+)e(\d)", text):
            text = str(int(match[1]) * 10 ** int(match[2]))
        elif text.lower() in ("none", "true", "false"):
            text = text.capitalize()
        try:
            return name.replace("-", "_"), ast.literal_eval(text)
        except ValueError, TypeError, SyntaxError:
            return name.replace("-", "_"), text


class DistortionStep(click.ParamType):
    """KIND or KIND=STRENGTH, where the strength may be a percentage."""

    name = "KIND[=STRENGTH]"

    def convert(self, value: str, param: object, ctx: object) -> tuple[str, float]:
        """Parse the option's text."""
        from mpxface.features._distortions import DISTORTIONS

        match = re.fullmatch(r"\s*([a-z]+)\s*(?:[=:]\s*(\d*[.,]?\d+)\s*(%?))?\s*", value.lower())
        if not match or match[1] not in DISTORTIONS or (match[1], match[3]) == ("rotation", "%"):
            self.fail(
                f"{value!r} is not like noise, noise=5% or rotation=10. The kinds are "
                f"{', '.join(DISTORTIONS)}."
            )
        if not match[2]:
            return match[1], DISTORTIONS[match[1]].usual
        return match[1], float(match[2].replace(",", ".")) / (100 if match[3] else 1)

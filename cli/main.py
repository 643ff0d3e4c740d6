"""The command group, and the one place where errors become messages."""

import sys
import warnings
from typing import Any, NoReturn

import click

from mpxface.exceptions import MpxfaceError

from .bench import bench
from .datasets import datasets
from .eval import eval_command

_INTERRUPTED = 130


class _Commands(click.Group):
    """Reports a user's mistake in one line, without usage text or a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except click.UsageError as error:
            _fail(error.format_message(), error.exit_code)
        except BrokenPipeError:
            raise  # Click leaves quietly when the reader of a pipe has gone.
        except (MpxfaceError, OSError) as error:
            _fail(str(error))
        except MemoryError:
            _fail("Out of memory. Use a smaller --size or fewer images.")
        except KeyboardInterrupt:
            _fail("Interrupted.", _INTERRUPTED)


def _fail(message: str, exit_code: int = 1) -> NoReturn:
    click.echo(f"Error: {' '.join(message.splitlines())}", err=True)
    sys.exit(exit_code)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    click.echo(f"Warning: {message}", err=True)


@click.group(
    cls=_Commands,
    commands=[eval_command, datasets, bench],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="mpxface")
def main() -> None:
    """Face recognition without pretrained networks."""

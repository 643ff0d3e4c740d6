"""The command group, and the one place where errors become messages."""

import atexit
import gc
import io
import sys
import traceback
import warnings
from typing import Any, NoReturn

import click

from mpxface.exceptions import MpxfaceError

from .bench.command import bench
from .datasets import datasets
from .eval.command import eval_command
from .gallery.compare import compare
from .gallery.enroll import enroll
from .gallery.explain import explain
from .gallery.export import export
from .gallery.find import find
from .gallery.groups import groups
from .gallery.identify import identify
from .gallery.info import info
from .gallery.name import name, rename
from .gallery.remove import forget, remove
from .gallery.review import review
from .gallery.scan import scan
from .gallery.verify import verify
from .options import Commands
from .output import printable, warn
from .pose import pose
from .reproduce import reproduce_command
from .wording import for_command_line

_INTERRUPTED = 130


class _Main(Commands):
    """Reports a user's mistake in one line, without usage text or a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with warnings.catch_warnings():
                warnings.showwarning = _show_warning
                return super().invoke(ctx)
        except click.UsageError as error:
            _fail(error.format_message(), error.exit_code)
        except KeyboardInterrupt:
            _fail("Interrupted.", _INTERRUPTED)
        except click.ClickException, click.exceptions.Exit:
            raise
        except Exception as error:
            # For these, 1 means "no match", so no failure of any kind may end with it.
            exit_code = 2 if ctx.invoked_subcommand in ("verify", "compare") else 1
            match error:
                case BrokenPipeError() if exit_code == 1:
                    raise  # Click leaves quietly when the reader of a pipe has gone.
                case MpxfaceError() | OSError():
                    _fail(str(error), exit_code)
                case MemoryError():
                    _fail("Out of memory. Use a smaller --size or fewer images.", exit_code)
            traceback.print_exc()
            sys.exit(exit_code)


def _fail(message: str, exit_code: int) -> NoReturn:
    click.echo(f"Error: {printable(for_command_line(' '.join(message.splitlines())))}", err=True)
    sys.exit(exit_code)


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    warn(str(message))


@click.group(
    cls=_Main,
    commands=[
        eval_command,
        reproduce_command,
        datasets,
        bench,
        enroll,
        identify,
        verify,
        compare,
        explain,
        remove,
        info,
        scan,
        groups,
        review,
        name,
        rename,
        find,
        export,
        forget,
        pose,
    ],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="mpxface")
def main() -> None:
    """Face recognition that needs no pretrained network."""
    # Our libraries' imports leave many lasting objects. Looking through them for garbage,
    # as they load and again on exit, would add a sixth to a short command.
    gc.set_threshold(5000, 20, 100)
    atexit.register(gc.freeze)
    # Names need not fit the locale's encoding, which is a code page on Windows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        encoding = None if sys.stdout.isatty() else "utf-8"
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")

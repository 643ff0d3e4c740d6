"""``mpxface datasets``."""

import click

from . import output
from .options import format_option


@click.command()
@click.argument("names", nargs=-1)
@click.option(
    "--fetch", is_flag=True, help="Download those that are named, checking their checksums."
)
@format_option
def datasets(names: tuple[str, ...], fetch: bool, output_format: str) -> None:
    """List the registered data sets and networks, where each is and on what terms.

    They are looked for in the folder that MPXFACE_DATA names, then in the download cache.

    \b
    Examples:
      mpxface datasets
      mpxface datasets --fetch cai-orl-32 cai-yale-32
    """
    from mpxface._io.registered import NETWORKS, REGISTRY, data_folders

    known = REGISTRY | NETWORKS
    if unknown := [name for name in names if name not in known]:
        raise click.UsageError(
            f"No data set is named {unknown[0]!r}. Choose from {', '.join(known)}; "
            "to download one, add --fetch."
        )
    if fetch and not names:
        raise click.UsageError("--fetch needs the name of a data set, such as cai-orl-32.")
    entries = [known[name] for name in names or known]
    if fetch:
        with output.show_progress() as progress:
            for entry in entries:
                entry.fetch(progress)

    if output_format == "table":
        for entry in entries:
            if entry.url:
                missing = f"not here; run mpxface datasets --fetch {entry.name}"
            else:
                missing = f"not here; put {entry.files[0]} in {data_folders()[0]}"
            click.echo(
                f"{click.style(entry.name, bold=True)}: {entry.title}\n"
                f"  where: {'embedded' if entry.embedded else entry.locate() or missing}\n"
                f"  by:    {entry.credit}\n"
                f"  terms: {entry.terms}\n"
                f"  home:  {entry.home}"
            )
        return
    fields = ("name", "title", "credit", "terms", "home", "url", "sha256")
    rows = [
        {field: getattr(entry, field) for field in fields} | {"path": entry.locate()}
        for entry in entries
    ]
    (output.print_json if output_format == "json" else output.print_csv)(rows)

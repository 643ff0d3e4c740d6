"""Load the templates of the HTML pages, in which users' text stays text."""

from importlib import resources

import jinja2

from mpxface._utils.text import printable


def read_resource(name: str) -> str:
    """Return a file of this package."""
    return resources.files("mpxface.plot").joinpath(name).read_text("utf-8")


def load_template(name: str) -> jinja2.Template:
    """Return a template that escapes every value."""

    # Asking for the context keeps Jinja from passing the template's own text through this.
    @jinja2.pass_context
    def finalize(_: object, value: object) -> object:
        return value if hasattr(value, "__html__") else printable(str(value))

    return jinja2.Template(
        read_resource(name),
        autoescape=True,
        finalize=finalize,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

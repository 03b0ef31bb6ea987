"""How every page's templates are read: text is escaped, and an unknown name is an error."""

import re
from functools import cache

import jinja2
from markupsafe import Markup, escape


@cache
def templates_of(*packages: str) -> jinja2.Environment:
    """A name is looked for in each package's templates/, in this order. Each is compiled once."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(name) for name in packages]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["with_code"] = _with_code
    return environment


def _with_code(text: str) -> Markup:
    """Escapes a sentence, and sets the words that it has between backticks as code."""
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))

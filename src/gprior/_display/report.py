"""One HTML page that needs no other file and no network."""

from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from gprior._display.document import Alert, Block
from gprior._display.markup import HTML_CLASSES, TABLE_CSS
from gprior._display.table import Table
from gprior._display.text import printable


@dataclass(frozen=True)
class Picture:
    svg: bytes
    caption: str

    @property
    def address(self) -> str:
        return "data:image/svg+xml;base64," + b64encode(self.svg).decode()


@dataclass(frozen=True)
class Code:
    source: str


Part = Block | Picture | Code | str  # a string is a paragraph


def page(title: str, byline: str, alerts: Sequence[Alert], sections: Mapping[str, Sequence[Part]]) -> str:
    tables, figures = count(1), count(1)

    def numbered(part: Part) -> Part:
        if isinstance(part, Table):
            return replace(part, title=f"Table {next(tables)}. {part.title}")
        if isinstance(part, Picture):
            return replace(part, caption=f"Figure {next(figures)}. {part.caption}")
        return part

    environment = Environment(
        loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    environment.filters["printable"] = printable
    return environment.get_template("report.html").render(
        title=title,
        byline=byline,
        alerts=alerts,
        sections={heading: list(map(numbered, parts)) for heading, parts in sections.items() if parts},
        classes=HTML_CLASSES,
        table_css=Markup(TABLE_CSS),
    )

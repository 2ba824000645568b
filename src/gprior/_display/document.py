"""The pieces that summaries and reports are made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from gprior._display.markup import styled, wrapped
from gprior._display.table import Table
from gprior._display.text import printable, terminal_width


def _html(text: str) -> str:
    return escape(printable(text))


@dataclass(frozen=True)
class Alert:
    text: str

    def to_text(self, width: int) -> str:
        return "\n".join(wrapped(printable(self.text), width))

    def __html__(self) -> str:
        return f'<p class="alert" role="alert">{_html(self.text)}</p>'


@dataclass(frozen=True)
class Facts:
    values: Mapping[str, str]

    def to_text(self, width: int) -> str:
        indent = max(map(len, self.values)) + 2
        facts = self.values.items()
        lines = (wrapped(printable(value), width, name.ljust(indent), " " * indent) for name, value in facts)
        return "\n".join(map("\n".join, lines))

    def __html__(self) -> str:
        facts = (f"<dt>{_html(name)}</dt><dd>{_html(value)}</dd>" for name, value in self.values.items())
        return f"<dl>{''.join(facts)}</dl>"


@dataclass(frozen=True)
class Bullets:
    items: Sequence[str]
    title: str = ""

    def to_text(self, width: int) -> str:
        lines = [line for item in self.items for line in wrapped(printable(item), width, "- ", "  ")]
        return "\n".join([self.title] * bool(self.title) + lines)

    def __html__(self) -> str:
        title = self.title and f"<p><strong>{_html(self.title)}</strong></p>"
        return f"{title}<ul>{''.join(f'<li>{_html(item)}</li>' for item in self.items)}</ul>"


Block = Alert | Facts | Bullets | Table


@dataclass(frozen=True, repr=False)
class Summary:
    """Prints as text, and shows as HTML in a notebook."""

    blocks: Sequence[Block]

    def to_text(self, width: int | None = None) -> str:
        return "\n\n".join(block.to_text(width or terminal_width()) for block in self.blocks)

    def to_html(self) -> str:
        return styled("\n".join(block.__html__() for block in self.blocks))

    def __repr__(self) -> str:
        return self.to_text()

    _repr_html_ = to_html

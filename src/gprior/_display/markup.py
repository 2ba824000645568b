"""A grid as plain text, HTML or Markdown."""

import re
import textwrap
from html import escape
from itertools import zip_longest

from gprior._display.grid import INDENT, Cells, Grid
from gprior._display.numbers import split_power
from gprior._display.text import width_of

# The second and third classes stop a notebook from reading a name such as $a^$ as mathematics.
HTML_CLASSES = "gprior tex2jax_ignore mathjax_ignore"
TABLE_CSS = """
.gprior table { border-collapse: collapse; border-top: 2px solid; border-bottom: 2px solid; margin: .4em 0;
  font-variant-numeric: lining-nums tabular-nums; table-layout: auto; }
.gprior caption { text-align: left; font-weight: 600; padding: .6em 0 .4em; caption-side: top; }
.gprior th, .gprior td { padding: .15em .6em; text-align: right; vertical-align: baseline; white-space: nowrap; }
.gprior thead { border-bottom: 1px solid; }
.gprior tbody th { font-weight: normal; }
.gprior th.text, .gprior td.text { text-align: left; white-space: normal; overflow-wrap: break-word; }
.gprior th.nested { padding-left: 1.8em; }
.gprior th.group { text-align: center; }
.gprior th.group span { display: block; border-bottom: 1px solid; }
.gprior sup { line-height: 0; }
.gprior .note { font-size: .85em; margin: .2em 0; }
.gprior .scroll { overflow-x: auto; }
.gprior .alert { border: 2px solid #d55e00; padding: .5em .8em; font-weight: 600; }
.gprior dl { display: grid; grid-template-columns: max-content 1fr; gap: .1em 1.2em; }
.gprior dt, .gprior dd { margin: 0; padding: 0; float: none; width: auto; }
"""


def wrapped(text: str, width: int, first: str = "", rest: str = "") -> list[str]:
    lines = textwrap.wrap(text, width, initial_indent=first, subsequent_indent=rest, break_on_hyphens=False)
    return lines or [first.rstrip()]


def as_text(grid: Grid, room: int) -> str:
    gap = 1 if grid.fits(1, room) and not grid.fits(2, room) else 2
    body = "\n\n".join(_text_panel(panel, gap, room) for panel in grid.panels(gap, room))
    title = wrapped(grid.title, room) if grid.title else []
    return "\n".join([*title, body, *(line for note in grid.notes for line in wrapped(note, room))])


def _text_panel(grid: Grid, gap: int, room: int) -> str:
    widths, space = grid.widths(gap, room), " " * gap

    def line(texts: tuple[str, ...]) -> str:
        fills = (" " * (width - width_of(text)) for text, width in zip(texts, widths, strict=True))
        cells = zip(grid.columns, texts, fills, strict=True)
        return space.join(text + fill if c.is_text else fill + text for c, text, fill in cells).rstrip()

    def lines_of(place: int, column: Cells) -> list[list[str]]:
        if not column.is_text:
            return [[text + " " * more] for text, more in zip(column.texts, column.shortfalls, strict=True)]
        indents = (" " * INDENT * (nested and not place) for nested in grid.nested)
        cells = zip(column.texts, indents, strict=True)
        return [wrapped(text, widths[place], indent, indent + " ") for text, indent in cells]

    groups = [
        f" {group} ".center(span, "-") if group and span > len(group) + 3 else group.center(span)
        for group, places in grid.spans()
        for span in [sum(widths[place] + gap for place in places) - gap]
    ]
    rule = "-" * (sum(widths) + gap * (len(widths) - 1))
    head = [space.join(groups).rstrip()] * bool(groups) + [line(tuple(c.heading for c in grid.columns))]
    rows = zip(*(lines_of(place, column) for place, column in enumerate(grid.columns)), strict=True)
    body = [line(texts) for row in rows for texts in zip_longest(*row, fillvalue="")]
    return "\n".join([rule, *head, rule, *body, rule])


def _html_number(text: str) -> str:
    mantissa, power = split_power(text)
    number = f"{escape(mantissa)}×10<sup>{power}</sup>" if power else escape(mantissa)
    return number.replace("-", "−").replace("inf", "∞")


def as_html(grid: Grid) -> str:
    def cells(column: Cells) -> list[str]:
        if column.is_text:
            return [f'<td class="text">{escape(text)}</td>' for text in column.texts]
        # A figure space is as wide as a digit, and a punctuation space as a point.
        pads = zip(column.texts, column.typeset_shortfalls, strict=True)
        return [
            f"<td>{_html_number(text)}{'&#8199;' * (more - point)}{'&#8200;' * point}</td>"
            for text, more in pads
            for point in [bool(more) and "." not in text]
        ]

    groups = "".join(
        f'<th class="group" colspan="{len(places)}">{group and f"<span>{escape(group)}</span>"}</th>'
        for group, places in grid.spans()
    )
    headings = "".join(
        f'<th scope="col" class="{"text" if c.is_text else "number"}">{escape(c.heading)}</th>' for c in grid.columns
    )
    labels = [
        f'<th scope="row" class="text{" nested" * nested}">{escape(label)}</th>'
        for label, nested in zip(grid.columns[0].texts, grid.nested, strict=True)
    ]
    rows = zip(labels, *map(cells, grid.columns[1:]), strict=True)
    return "\n".join(
        [
            f'<div class="scroll"><table><caption>{escape(grid.title)}</caption>',
            f"<thead>{groups and f'<tr>{groups}</tr>'}<tr>{headings}</tr></thead><tbody>",
            *(f"<tr>{''.join(row)}</tr>" for row in rows),
            "</tbody></table></div>",
            *(f'<p class="note">{escape(note)}</p>' for note in grid.notes),
        ]
    )


def styled(html: str) -> str:
    """A fragment that carries its own style, as a notebook needs."""
    return f'<div class="{HTML_CLASSES}"><style>{TABLE_CSS}</style>\n{html}\n</div>'


def _markdown_text(text: str) -> str:
    return escape(re.sub(r"([\\`*_\[\]|$~^#@])", r"\\\1", text), quote=False)


def as_markdown(grid: Grid) -> str:
    columns = []
    for place, column in enumerate(grid.columns):
        heading = f"{column.group}: {column.heading}" if column.group else column.heading
        texts = [_markdown_text(text) if column.is_text else text for text in column.texts]
        if place == 0:
            texts = ["&emsp;" * nested + text for text, nested in zip(texts, grid.nested, strict=True)]
        texts.insert(0, _markdown_text(heading))
        width = max(3, *map(len, texts))
        texts = [text.ljust(width) if column.is_text else text.rjust(width) for text in texts]
        texts.insert(1, ":".ljust(width, "-") if column.is_text else ":".rjust(width, "-"))
        columns.append(texts)
    body = "\n".join(f"| {' | '.join(row)} |" for row in zip(*columns, strict=True))
    title = [f"**{_markdown_text(grid.title)}**"] * bool(grid.title)
    return "\n\n".join([*title, body, *map(_markdown_text, grid.notes)]) + "\n"

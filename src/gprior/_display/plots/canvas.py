"""What all plots share: colours, axes, users' names as plain text, and saving."""

import io
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, cast

import matplotlib
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gprior._display.text import escaped, printable, shortened

# Okabe and Ito's colours. Blue and orange also differ in lightness, so they survive printing in grey.
BLUE, ORANGE, RED, GREEN, SKY, GREY, PALE = "#0072B2", "#E69F00", "#D55E00", "#009E73", "#56B4E9", "#555555", "#DDDDDD"
SERIES = ((BLUE, "o", "-"), (ORANGE, "s", "--"), (GREEN, "^", "-."), ("black", "D", ":"))
WIDTH = 6.5  # inches: a page's text block
PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_LONGEST_NAME = 34
_PAGE_INCHES, _MOST_INCHES = 7.8, 40


class _Offscreen(Figure):
    """A figure that needs neither pyplot nor a display, and that takes the size of what is drawn on it."""


def offscreen() -> Axes:
    return _Offscreen(layout="constrained").add_subplot()


def prepared(ax: Axes | None, height: float = 3.6, width: float = WIDTH) -> Axes:
    size = width, min(height, _MOST_INCHES)
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=size, layout="constrained").add_subplot()
    elif isinstance(ax.figure, _Offscreen):
        ax.figure.set_size_inches(size)
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.tick_params(labelsize=9)
    return ax


def with_rows(ax: Axes | None, names: Sequence[Any], pitch: float = 0.19, margin: float = 1.1) -> Axes:
    """Axes with a row for each name, the first at the top and at y = 0."""
    pitch = max(min(pitch, _PAGE_INCHES / len(names)), 0.6 * pitch)
    ax = prepared(ax, margin + max(pitch * len(names), 0.8))
    labels, look = plain(names)
    ax.set_yticks(range(len(labels)), labels, fontsize=9 if pitch > 0.14 else 7, **look)
    ax.set_ylim(len(labels) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    return ax


def probability_axis(ax: Axes, label: str = "Posterior inclusion probability", pad: float = 0.02) -> None:
    ax.set(xlim=(-pad, 1 + pad), xlabel=label, xticks=[0, 0.25, 0.5, 0.75, 1])
    ax.grid(axis="x", color=PALE, linewidth=0.6)
    ax.axvline(0.5, color=GREY, linewidth=0.8, linestyle="--", zorder=0.8)


def legend(ax: Axes, entries: Sequence[tuple[Any, str]], columns: int = 3) -> None:
    """Above the axes, where it hides nothing."""
    labels, look = plain([label for _, label in entries], 60)
    box = ax.legend(
        [handle for handle, _ in entries], ["label"] * len(entries), loc="lower left", bbox_to_anchor=(0, 1),
        ncols=columns, frameon=False, fontsize=9, borderaxespad=0.2, columnspacing=1.2, handletextpad=0.5,
    )  # fmt: skip
    for text, label in zip(box.get_texts(), labels, strict=True):
        text.set(text=label, **look)


def set_label(axis: Any, template: str, name: str) -> None:
    """Label an axis with a phrase that holds a user's name."""
    (label,), look = plain([name])
    axis.set_label_text(template.format(label), **look)


def remark(ax: Axes, text: str, colour: str = GREY) -> None:
    """A further line under the label of the x axis."""
    if text:
        above = ax.texts[-1] if ax.texts and ax.texts[-1].get_gid() == "remark" else ax.xaxis.label
        ax.annotate(
            text, (0.5, 0), (0, -4), xycoords=above, textcoords="offset points", ha="center", va="top",
            fontsize=8, color=colour, gid="remark", annotation_clip=False,
        )  # fmt: skip


def plain(names: Iterable[Any], most: int = _LONGEST_NAME) -> tuple[list[str], dict[str, Any]]:
    """Labels, and the text properties under which they are drawn as they stand, never as mathematics or TeX."""
    labels = [printable(name) for name in names]
    families = {c: _family_with(c) for label in labels for c in label if not c.isascii()}
    labels = ["".join(c if families.get(c, True) else escaped(c) for c in label) for label in labels]
    fonts = [*matplotlib.rcParams["font.family"], *dict.fromkeys(filter(None, families.values()))]
    short = [shortened(label, most) for label in labels]
    look = {"parse_math": False, "usetex": False, "fontfamily": fonts}
    return (short if len(set(short)) == len(set(labels)) else [shortened(s, 2 * most) for s in labels]), look


@lru_cache(maxsize=4096)
def _family_with(character: str) -> str:
    """An installed font that can draw the character, if there is one."""
    fonts = [f for f in font_manager.fontManager.ttflist if (f.style, f.weight) == ("normal", 400)]
    for font in sorted(fonts, key=lambda font: (font.name != "DejaVu Sans", font.name)):
        if "Last Resort" not in font.name and font_manager.get_font(font.fname).get_char_index(ord(character)):
            return font.name
    return ""


def rendered(ax: Axes, kind: str) -> bytes:
    """The same bytes each time, and in a PDF none of the Type 3 fonts that journals refuse."""
    stream = io.BytesIO()
    metadata = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(kind)
    with matplotlib.rc_context({"svg.hashsalt": "gprior", "pdf.fonttype": 42}):
        cast(Figure, ax.figure).savefig(stream, format=kind, dpi=300, metadata=metadata)
    return stream.getvalue()

"""A grid as a booktabs table, in ASCII that pdflatex compiles whatever the font encoding."""

import re
import unicodedata

from gprior._display.grid import Cells, Grid
from gprior._display.numbers import split_power
from gprior.errors import InputError

_MOST_FLOATING_ROWS = 36
# Type size, the space between columns in points and in characters, and the characters that fit in 345 pt.
_SETTINGS = (("small", 5, 2, 70), ("footnotesize", 4, 2, 80), ("scriptsize", 2, 1, 84))
_SYMBOLS = {
    **{c: "\\" + c for c in "&%$#_{}"},
    **{c: f"{{{c}}}" for c in "[]*"},  # or they would be arguments to the \\ before them
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "<": r"\textless{}",
    ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}", "`": r"\texttt{\char18}",
    "ß": r"\ss{}", "æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ø": r"\o{}", "Ø": r"\O{}",
    "ł": r"\l{}", "Ł": r"\L{}", "ı": r"\i{}", "–": "--", "—": "---", "…": r"\dots{}", "−": "$-$", "’": "'",
    "‘": "`", "“": "``", "”": "''", "×": r"$\times$", "±": r"$\pm$", "≤": r"$\le$", "≥": r"$\ge$",
    "°": r"$^\circ$", "²": "$^2$", "³": "$^3$", "µ": r"$\mu$", "€": r"\texteuro{}", "£": r"\pounds{}",
    "\u00a0": "~",
}  # fmt: skip
_ACCENTS = dict(zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
                    "`'^~=u.\"rHvdc", strict=True))  # fmt: skip
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ"


def _character(c: str) -> str:
    if c in _SYMBOLS or c.isascii():
        return _SYMBOLS.get(c, c)
    if c in _GREEK:
        name = unicodedata.name(c).split()[-1].lower().replace("lamda", "lambda")
        return f"$\\{name.capitalize() if c.isupper() else name}$"
    letter, *marks = list(unicodedata.normalize("NFD", c))
    if letter.isascii() and letter.isalpha() and all(mark in _ACCENTS for mark in marks):
        for mark in marks:
            letter = f"\\{_ACCENTS[mark]}{{{letter}}}"
        return letter
    return f"{{[}}U+{ord(c):04X}{{]}}"


def _text(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _cells(column: Cells) -> list[str]:
    if column.is_text:
        return [_text(text) for text in column.texts]
    cells = []
    for text, more in zip(column.texts, column.typeset_shortfalls, strict=True):
        mantissa, power = split_power(text)
        number = re.sub("([,<>])", r"{\1}", mantissa).replace("inf", r"\infty")
        number += rf"\times10^{{{power}}}" * bool(power)
        phantom = ("0" if "." in text else ".") + "0" * (more - 1)
        cells.append(text and f"${number}$" + rf"\hphantom{{{phantom}}}" * bool(more))
    return cells


def _parts(grid: Grid, gap: int, room: int) -> tuple[str, list[str], list[str]]:
    """The column specification, the head and the rows."""
    kinds = [
        rf"p{{{width / room:.2f}\linewidth}}" if width < column.width else "l" if column.is_text else "r"
        for column, width in zip(grid.columns, grid.widths(gap, room), strict=True)
    ]
    head = [r"\toprule"]
    if spans := grid.spans():
        head.append(" & ".join(rf"\multicolumn{{{len(at)}}}{{c}}{{{_text(g)}}}" for g, at in spans) + r" \\")
        head.append("".join(rf"\cmidrule(lr){{{at.start + 1}-{at.stop}}}" for group, at in spans if group))
    head += [" & ".join(_text(column.heading) for column in grid.columns) + r" \\", r"\midrule"]
    cells = [
        [rf"\raggedright {cell}" if kind[0] == "p" else cell for cell in _cells(column)]
        for column, kind in zip(grid.columns, kinds, strict=True)
    ]
    end = r" \tabularnewline" if kinds[-1][0] == "p" else r" \\"  # \raggedright redefines \\
    rows = zip(grid.nested, zip(*cells, strict=True), strict=True)
    return f"@{{}}{''.join(kinds)}@{{}}", head, [r"\quad " * n + " & ".join(row) + end for n, row in rows]


def as_latex(grid: Grid, label: str | None) -> str:
    if label is not None and not re.fullmatch(r"[\w:.-]+", label, re.ASCII):
        raise InputError(f"A LaTeX label may hold letters, digits and : . - _ only, not {label!r}.")
    size, points, gap, room = next((s for s in _SETTINGS if grid.fits(*s[2:])), _SETTINGS[1])
    panels = [_parts(panel, gap, room) for panel in grid.panels(gap, room)]
    setting = rf"\{size}\setlength{{\tabcolsep}}{{{points}pt}}"
    caption = rf"\caption{{{_text(grid.title)}}}" + (rf"\label{{{label}}}" if label else "")
    notes = rf"\noindent\parbox{{\linewidth}}{{\footnotesize {_text(' '.join(grid.notes))}}}"
    if sum(len(head) + len(rows) for _, head, rows in panels) <= _MOST_FLOATING_ROWS:
        lines = [r"% Needs \usepackage{booktabs}", r"\begin{table}[htbp]", r"\centering" + setting, caption]
        for kinds, head, rows in panels:
            lines += [r"\medskip", rf"\begin{{tabular}}{{{kinds}}}", *head, *rows, r"\bottomrule"]
            lines.append(r"\end{tabular}\par")
        return "\n".join([*lines, *[r"\smallskip" + notes] * bool(grid.notes), r"\end{table}", ""])
    lines = [r"% Needs \usepackage{booktabs,longtable}, and two runs to align", r"\begingroup" + setting]
    for place, (kinds, head, rows) in enumerate(panels):
        lines += [r"\addtocounter{table}{-1}"] * bool(place) + [rf"\begin{{longtable}}{{{kinds}}}"]
        lines += [] if place else [caption + r" \\", *head, r"\endfirsthead"]
        lines += [*head, r"\endhead", r"\bottomrule", r"\endfoot", *rows, r"\end{longtable}"]
    return "\n".join([*lines, *[notes + r"\par"] * bool(grid.notes), r"\endgroup", ""])

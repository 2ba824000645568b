"""Predictions for a file of new rows, as CSV or JSON."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from gprior._display.sheets import as_csv
from gprior._files import replacing
from gprior.api import notes_on
from gprior.cli import _json
from gprior.cli._console import NOT_CONVERGED, show, tell
from gprior.cli._inputs import with_columns
from gprior.cli._names import Speller
from gprior.result import Fit

_ROWS_AT_ONCE = 100_000


@dataclass(frozen=True)
class Predictions:
    frame: pd.DataFrame
    copied: pd.DataFrame
    notes: list[str]
    converged: bool

    @classmethod
    def of(cls, fit: Fit, data: Any, level: float, kind: str, model: str, copy: list[str] | None) -> "Predictions":
        carried = Speller(data.columns).columns(copy)
        parts = [data] if isinstance(data, pd.DataFrame) else data.blocks() if carried else [pd.DataFrame()]
        copied = pd.concat([part[list(dict.fromkeys(carried))] for part in parts])
        new = _respelt(data, fit)
        terms = model if model in ("average", "best", "median") else Speller(fit.pip.index).terms([model])
        earlier = len(fit.notes)
        frame = fit.predict_interval(new, level=level, kind=kind, model=terms)
        notes = notes_on(data) + fit.notes[earlier:]
        if not fit.converged:
            notes.append("NOT CONVERGED: the saved fit's sampler stopped short of its tolerance. See 'gprior resume'.")
        return cls(frame, copied, notes, fit.converged)

    def deliver(self, as_json: bool, path: str | None) -> int:
        if path is not None:
            self._write(path)
        if as_json:
            about = {"n_obs": len(self.frame), "converged": self.converged, "notes": self.notes}
            copied = {"copied": self.copied.to_dict("list")}
            show(_json.dumps(about | self.frame.to_dict("list") | copied))
        else:
            for note in self.notes:
                tell(note)
            for text in self._csv() if path is None else ():
                if not show(text, end=""):
                    break
        return 0 if self.converged else NOT_CONVERGED

    def _csv(self) -> Iterator[str]:
        table = pd.concat([self.copied, self.frame], axis=1)
        table.index = pd.RangeIndex(1, len(table) + 1, name="row")
        for start in range(0, len(table), _ROWS_AT_ONCE):
            text = as_csv(table.iloc[start : start + _ROWS_AT_ONCE])
            yield text.partition("\n")[2] if start else text

    def _write(self, path: str) -> None:
        # Excel reads UTF-8 only behind a byte-order mark.
        text = [*self.copied.columns, *self.copied.select_dtypes(exclude="number").to_numpy().ravel()]
        encoding = "utf-8" if all(str(cell).isascii() for cell in text) else "utf-8-sig"
        with replacing(path) as scratch, scratch.open("w", encoding=encoding, newline="") as file:
            file.writelines(self._csv())


def _respelt(data: Any, fit: Fit) -> Any:
    """The new data, with the fit's spelling of any column that differs only in letter case or spaces."""
    used, present = fit._design._plan.layout.names, set(data.columns)
    speller = Speller(name for name in data.columns if name not in used)
    renamed = {typed: name for name in used if name not in present and (typed := speller.find(name))}
    return with_columns(data, {name: renamed.get(name, name) for name in data.columns}, []) if renamed else data

"""What a command prints and writes. Every path is checked before the computation starts."""

import os
import re
import shlex
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from gprior.cli._console import NOT_CONVERGED, show, tell
from gprior.cli._options import Shown
from gprior.errors import InputError, did_you_mean

command_line: ContextVar[list[str]] = ContextVar("command_line")
Wanted = tuple[str, str | None, Sequence[str]]  # an option, its path, and the suffixes it takes if not any


def check_paths(inputs: Iterable[str], wanted: Iterable[Wanted]) -> None:
    from gprior._display.table import suffix_of

    read = {_identity(path): path for path in inputs}
    written: dict[object, str] = {}
    for option, path, suffixes in wanted:
        if path is None:
            continue
        identity = _identity(path)
        if identity in read:
            raise InputError(f"{option} {path} would overwrite the input {read[identity]!r}. Name another file.")
        if identity in written:
            raise InputError(f"{written[identity]} and {option} {path} are the same file. Give each its own.")
        written[identity] = f"{option} {path}"
        _check_writable(option, path)
        if suffixes:
            suffix_of(path, suffixes, option)


def _identity(path: str) -> object:
    """The same for any two paths to one file, through symbolic and hard links."""
    real = os.path.realpath(os.path.expanduser(path))  # noqa: PTH111  (these two never raise)
    try:
        status = Path(real).stat()
    except OSError:
        return os.path.normcase(real)
    return status.st_dev, status.st_ino


def _check_writable(option: str, path: str) -> None:
    try:
        target = Path(path).expanduser().resolve()
        if path.endswith(("/", os.sep)) or (target.exists() and not target.is_file()):
            raise OSError("it is a folder or a device")
        if target.exists() and not os.access(target, os.W_OK):
            raise OSError("it is read-only")
        if not target.parent.is_dir():
            raise OSError("its folder does not exist")
        tempfile.TemporaryFile(dir=target.parent).close()
    except (OSError, RuntimeError) as error:
        raise InputError(f"Cannot write {path!r} ({option}): {getattr(error, 'strerror', None) or error}.") from error


def _kind_and_path(option: str, text: str, kinds: Collection[str], default: str | None) -> tuple[str, str]:
    named = re.fullmatch(r"([\w-]+)=(.*)", text, re.S)
    kind = named[1].lower().replace("-", "_") if named else default
    if kind not in kinds:
        fault = f"{named[1]!r} is not a kind.{did_you_mean(named[1], kinds)}" if named else "write KIND=FILE."
        raise InputError(f"In {option} {text}, {fault} The kinds are: {', '.join(kinds)}.")
    return str(kind), named[2] if named else text


@dataclass(frozen=True)
class Outputs:
    family: str  # "fit", "comparison" or "validation"
    as_json: bool
    tables: list[tuple[str, str]]
    plots: list[tuple[str, str]]
    report: str | None
    save: str | None

    @classmethod
    def checked(
        cls,
        family: str,
        shown: Shown,
        inputs: list[str],
        report: str | None = None,
        save: str | None = None,
        checkpoint: str | None = None,
    ) -> "Outputs":
        from gprior import reporting

        kinds = reporting.TABLE_KINDS[family]
        tables = [_kind_and_path("--table", text, kinds, kinds[0]) for text in shown.table or ()]
        plots = [
            _kind_and_path("--plot", text, getattr(reporting, f"{family.title()}Plots").kinds, None)
            for text in shown.plot or ()
        ]
        wanted: list[Wanted] = [("--table", path, reporting.TABLE_SUFFIXES) for _, path in tables]
        wanted += [("--plot", path, reporting.PLOT_SUFFIXES) for _, path in plots]
        wanted += [("--report", report, (".html", ".htm")), ("--save", save, ()), ("--checkpoint", checkpoint, ())]
        check_paths(inputs, wanted)
        return cls(family, shown.json, tables, plots, report, save)

    def deliver(self, result: Any, sensitivity: bool = True) -> int:
        """Print and write a result, and return the exit status. An output that fails does not cost the others."""
        faults = []
        for step in self._steps(result, sensitivity):
            try:
                step()
            except InputError as fault:
                faults.append(fault)
        if faults:
            raise faults[0]
        return 0 if result.converged else NOT_CONVERGED

    def _steps(self, result: Any, sensitivity: bool) -> Iterator[Callable[[], object]]:
        from gprior import reporting

        yield partial(self._print, result)
        if self.save is not None:
            yield partial(result.save, self.save)
        for kind, path in self.tables:
            yield partial(lambda kind, path: result.table(kind).save(path), kind, path)
        for kind, path in self.plots:
            yield partial(result.plot.save, kind, path)
        if self.report is not None:
            call = shlex.join(command_line.get())
            yield partial(reporting.report, result, self.report, call=call, sensitivity=sensitivity)

    def _print(self, result: Any) -> None:
        from gprior.cli import _json

        show(_json.dumps(_json.CONTENTS[self.family](result)) if self.as_json else str(result.summary()))
        if self.as_json and not result.converged:
            tell("NOT CONVERGED: the sampler stopped short of its tolerance.")

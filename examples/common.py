"""What the two scripts share: their options, their output folder, and running their parts."""

import argparse
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

import gprior as gp
from gprior.search.running import Workers

NO_SCHOOLING = "The schooling data of Tobias & Li could not be obtained, so no result on them is reproduced."


@dataclass
class Run:
    output: Path
    data: Path | None
    quick: bool
    processes: int | None
    digest: list[str] = field(default_factory=list)

    def say(self, text: str) -> None:
        """Print a paragraph, and keep it for the digest."""
        print(text, end="\n\n", flush=True)
        self.digest.append(text)

    def read(self, *names: str) -> Iterator[tuple[str, pd.DataFrame]]:
        """Those of these data sets that are at hand. A file's first column is its response."""
        for name in names:
            if name == "fls":
                yield name, gp.datasets.growth()
            elif self.data and (self.data / f"{name}.csv").is_file():
                data = pd.read_csv(self.data / f"{name}.csv")
                yield name, data.rename(columns={data.columns[0]: "y"})
            else:
                self.say(f"Skipped {name}: it needs --data FOLDER, with {name}.csv in that folder.")

    def table(self, name: str, frame: pd.DataFrame, digits: int = 3) -> str:
        """Write a table as CSV and Markdown, and return the Markdown."""
        text = markdown(frame, digits)
        frame.to_csv(self.output / f"{name}.csv")
        (self.output / f"{name}.md").write_text(text + "\n", encoding="utf-8")
        return text

    @contextmanager
    def figure(self, name: str, title: str, rows: int = 1, columns: int = 1, size=(5.5, 3.8)) -> Iterator:
        """Yield the axes, by row and column, and then save them."""
        figure = Figure((size[0] * columns, size[1] * rows), layout="constrained")
        figure.suptitle(title)
        yield figure.subplots(rows, columns, squeeze=False)
        figure.savefig(self.output / f"{name}.png", dpi=70 if self.quick else 130)

    @contextmanager
    def workers(self) -> Iterator[Workers]:
        """Many small fits spend much of their time in Python, so processes beat threads once they have started."""
        if self.quick or self.processes == 1:
            yield Workers(self.processes)
            return
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        with ProcessPoolExecutor(self.processes, multiprocessing.get_context("spawn")) as pool:
            yield Workers(executor=pool)


def markdown(frame: pd.DataFrame, digits: int = 3) -> str:
    def cell(value: object) -> str:
        if pd.isna(value):
            return ""
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 10**digits else f"{value:.{digits}g}"
        return str(value)

    flat = frame.reset_index()
    rows = [flat.columns, ["---"] * flat.shape[1], *flat.itertuples(index=False)]
    return "\n".join(f"| {' | '.join(map(cell, row))} |" for row in rows)


def main(name: str, description: str, parts: dict[str, Callable[[Run], None]]) -> None:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--output", type=Path, default=Path(__file__).parent / "output", metavar="FOLDER")
    parser.add_argument("--data", type=Path, metavar="FOLDER", help="holds sdm.csv, ozone35.csv, boston103.csv")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts, metavar="NAME", help=", ".join(parts))
    parser.add_argument("--quick", action="store_true", help="a small run that shows only that the code works")
    parser.add_argument("--processes", type=int, help="for simulations and splits; all cores by default")
    options = parser.parse_args()
    if options.data and not options.data.is_dir():
        parser.error(f"there is no folder {options.data}")
    folder = options.output / (f"{name}_quick" if options.quick else name)
    folder.mkdir(parents=True, exist_ok=True)
    for part in options.only:
        run = Run(folder, options.data, options.quick, options.processes)
        start, cpu = time.perf_counter(), sum(os.times()[:4])
        run.say(f"### {part}{' (quick mode: not a replication)' * options.quick}")
        parts[part](run)
        run.say(f"{part} took {time.perf_counter() - start:,.1f} s ({sum(os.times()[:4]) - cpu:,.1f} s of CPU).")
        (folder / f"digest_{part}.md").write_text("\n\n".join(run.digest) + "\n", encoding="utf-8")
        # Parts that were run on other occasions keep their place.
        digests = [path for each in parts if (path := folder / f"digest_{each}.md").exists()]
        text = "\n".join(path.read_text(encoding="utf-8") for path in digests)
        (folder / "digest.md").write_text(text, encoding="utf-8")
    print(f"Tables, figures and digest.md are in {folder}")

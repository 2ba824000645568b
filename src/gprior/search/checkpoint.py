"""A long enumeration's work so far, on disk. Chunks merge in a fixed order, so resuming changes no digit."""

import hashlib
import json
import time
import zipfile
import zlib
from pathlib import Path

import numpy as np

from gprior._files import PathLike, replacing
from gprior.errors import InputError
from gprior.search.problem import Problem
from gprior.search.tally import Pass, Tally

INTERVAL = 10.0  # seconds between writes
_FORMAT = "gprior checkpoint 1"


def _digest(*arrays: np.ndarray) -> str:
    return hashlib.sha256(b"".join(np.ascontiguousarray(array).tobytes() for array in arrays)).hexdigest()[:16]


class Checkpoint:
    def __init__(self, path: PathLike, problem: Problem, job: Pass, chunk_size: float) -> None:
        space, prior, guide = problem.space, problem.log_prior, job.space.leaning
        self.path = Path(path).expanduser()
        self.written = -np.inf
        # In order of how telling a difference is. The digests cover what the names do not.
        self.identity = {
            "format": _FORMAT,
            "terms": list(space.names),
            "number of rows": problem.setting.n,
            "data": _digest(problem.factor, space.first, space.width, space.forced),
            "prior": str(problem.prior),
            "model_prior": str(problem.model_prior),
            "dilution": problem.dilution,
            "max_size": space.max_terms,
            "heredity or exclusive sets": repr((space.parents, space.weak, space.exclusive)),
            "prior probabilities": _digest(prior.by_included, prior.by_excluded, prior.odds),
            "Bayes factors (another density, version or processor)": _digest(job.scores.offset, job.scores.pieces),
            "way of cutting the work (another version)": [chunk_size, job.keep],
            "pilot (another version or processor)": None if guide is None else _digest(guide, np.array(job.limits)),
        }

    def read(self) -> tuple[Tally, list[float], np.ndarray] | None:
        """The merged tally, each finished chunk's mass, and the shifts; None if there is no file yet."""
        if not self.path.exists():
            return None
        try:
            # The zip's checksums are verified as each array is read.
            with np.load(self.path, allow_pickle=False) as saved:
                identity = dict(json.loads(str(saved["identity"])))
                state = (
                    Tally(*(saved[name] for name in Tally._fields)),
                    saved["masses"].tolist(),
                    saved["shifts"],
                )
        except (
            OSError,
            EOFError,
            ValueError,
            KeyError,
            TypeError,
            RuntimeError,
            zipfile.BadZipFile,
            zlib.error,
        ) as error:
            raise InputError(
                f"{str(self.path)!r} is damaged or is not a checkpoint. Delete it, or name another file."
            ) from error
        for name, ours in self.identity.items():
            if identity.get(name) != ours:
                shown = name in ("number of rows", "prior", "model_prior", "dilution", "max_size")
                detail = f" ({identity.get(name)} there, {ours} here)" if shown else ""
                raise InputError(
                    f"The checkpoint {str(self.path)!r} is from a run with a different {name}{detail}. "
                    "Delete it, or name another file."
                )
        return state

    def write(self, tally: Tally, masses: list[float], shifts: np.ndarray, now: bool = False) -> None:
        if now or time.monotonic() - self.written > INTERVAL:
            with replacing(self.path) as scratch, scratch.open("wb") as file:
                np.savez(file, identity=json.dumps(self.identity), masses=masses, shifts=shifts, **tally._asdict())
            self.written = time.monotonic()

"""Joint draws of the model, g, sigma and the coefficients, and predictions from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from gprior._design import Design, Rows
from gprior._inference import coefficients, shrinkage
from gprior._inference.prediction import base_variance, joined
from gprior.errors import InputError
from gprior.search.models import Models
from gprior.search.posterior import Posterior
from gprior.search.sampled import SampledPosterior
from gprior.search.settings import require_count

_MOST_CELLS = 2**28


@dataclass(frozen=True, repr=False)
class Draws:
    """Joint posterior draws, a row each, chain after chain.

    Attributes:
        model: Whether each candidate term is included.
        log_g: Infinite under an information criterion, which does not shrink.
        sigma: The standard deviation of an error of weight 1.
        coefficients: In the data's units, with zeros for the columns left out.
        chains: How many chains of equal length the rows make.
    """

    model: pd.DataFrame
    log_g: np.ndarray
    sigma: np.ndarray
    coefficients: pd.DataFrame
    chains: int

    def __len__(self) -> int:
        return self.sigma.size

    def __repr__(self) -> str:
        return f"<Draws: {len(self):,} of {self.coefficients.shape[1]:,} coefficients>"

    def to_dict(self) -> dict[str, np.ndarray]:
        """Arrays by chain and draw."""
        included = self.model.to_numpy(np.int8)
        arrays = {
            "model": included,
            "size": included.sum(axis=1),
            "log_g": self.log_g,
            "sigma": self.sigma,
            "coefficients": self.coefficients.to_numpy(),
        }
        leading = self.chains, len(self) // self.chains
        return {name: array.reshape(*leading, *array.shape[1:]) for name, array in arrays.items()}

    def to_arviz(self) -> Any:
        """A DataTree with a posterior group, as ArviZ reads it."""
        try:
            from arviz_base import from_dict
        except ImportError:
            raise InputError("to_arviz needs ArviZ. Run: pip install arviz-base") from None
        coords: dict[Any, Any] = {"term": list(self.model.columns), "column": list(self.coefficients.columns)}
        dims: dict[Any, Any] = {"model": ["term"], "coefficients": ["column"]}
        return from_dict({"posterior": self.to_dict()}, coords=coords, dims=dims)


def _require_room(count: int, width: int) -> None:
    if count * width > _MOST_CELLS:
        raise InputError(f"{count:,} draws of {width:,} values exceed {_MOST_CELLS:,} numbers. Ask for fewer.")


def _start(
    posterior: Posterior, count: int, seed: int | None, model: Models | None = None
) -> tuple[Models, np.random.Generator]:
    """Draws of the model, and a stream for the rest that is independent of the one they used."""
    require_count("count", count, 1)
    if seed is not None:
        require_count("seed", seed, 0)
    _require_room(count, posterior.problem.setting.p)
    models = posterior.draws(count, seed) if model is None else model[np.zeros(count, int)]
    return models, np.random.default_rng([posterior.seed if seed is None else seed, 1])


def _given_models(models: Models, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """log g, sigma and the slopes, in standardised units."""
    setting, log_g = models.problem.setting, shrinkage.known_log_g(models)
    if log_g is None:
        log_g = np.empty(len(models))
        for group in shrinkage.by_size(models):
            log_g[group.rows] = group.draw(random)
    s, residual = shrinkage.shrinkage_and_residual(log_g, models.r)
    sigma = np.sqrt(residual / random.chisquare(setting.nu, len(models)))
    slopes = np.zeros((len(models), setting.p))
    for rows, columns, fitted, roots in models.by_size():
        noise = np.einsum("mi,mij->mj", random.standard_normal(fitted.shape), roots)
        slopes[rows[:, None], columns - 1] = s[rows, None] * fitted + (sigma * np.sqrt(s))[rows, None] * noise
    return log_g, sigma, slopes


def joint(design: Design, posterior: Posterior, count: int, seed: int | None) -> Draws:
    models, random = _start(posterior, count, seed)
    log_g, sigma, slopes = _given_models(models, random)
    sigma, root = design.scale[0] * sigma, design.flat_root()
    noise = sigma[:, None] * (random.standard_normal((count, len(root))) @ root.T)
    index = pd.RangeIndex(count, name="draw")
    chains = len(posterior.run.states) if isinstance(posterior, SampledPosterior) else 1
    return Draws(
        pd.DataFrame(models.included(), index, pd.Index(posterior.problem.space.names, name="term")),
        log_g,
        sigma,
        pd.DataFrame(coefficients.in_data_units(design, slopes, noise), index, coefficients.index(design)),
        1 if count % chains else chains,
    )


def predictions(
    design: Design,
    posterior: Posterior,
    model: Models | None,
    blocks: Iterable[Rows],
    kind: str,
    count: int,
    seed: int | None,
) -> pd.DataFrame:
    """By row and draw. Within a draw the rows share the model and every coefficient and effect."""
    models, random = _start(posterior, count, seed, model)
    _, sigma, slopes = _given_models(models, random)
    flat_noise = design.flat_noise(random, count)
    frames, seen, labels = [], 0, pd.RangeIndex(count, name="draw")
    for rows in blocks:
        base_variance(rows, kind)
        _require_room(count, seen := seen + len(rows.index))
        assert rows.place is not None
        noise = flat_noise(rows.place)
        if kind == "observation" and rows.weights is not None:
            noise += random.standard_normal(noise.shape) / np.sqrt(rows.weights)[:, None]
        values = coefficients.predicted(design, rows, slopes).T + design.scale[0] * sigma * noise
        frames.append(pd.DataFrame(values, rows.index, labels))
    return joined(frames, labels)

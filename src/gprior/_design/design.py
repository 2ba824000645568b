"""A fitted design: the reduced data, and the means to rebuild its columns on any rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from gprior._design import state
from gprior._design.blocks import Block, Layout
from gprior._design.cells import Labels
from gprior._design.coding import Coding
from gprior._design.evaluation import learn
from gprior._design.expressions import columns_in
from gprior._design.limits import MOST_SAVED_CELLS
from gprior._design.plan import Plan, as_names, find_term
from gprior._design.projection import Place, Projection
from gprior._design.reduction import Reduced, Term, reduce, require_rows
from gprior._design.source import Source, is_positional
from gprior._design.training import Training, refuse_gaps
from gprior.errors import InputError, did_you_mean, listed


@dataclass(frozen=True)
class Rows:
    """A block of rows. Their predictive mean is `offset + scale[0] * z @ b`, for standardised slopes b."""

    index: pd.Index
    z: np.ndarray
    offset: np.ndarray
    leverage: np.ndarray  # x0' (X0' W X0)^+ x0
    weights: np.ndarray | None  # None when the fit was weighted and these rows came without weights
    y: np.ndarray | None
    place: Place | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Design(Reduced):
    _plan: Plan
    _coding: Coding
    _projection: Projection
    _training: Training | None

    @classmethod
    def fit(cls, plan: Plan, training: Training) -> "Design":
        require_rows(training.count, 1)
        variables = [plan.response, *(variable for term in plan.products for variable in term)]
        coding = Coding(plan.response, plan.products, learn(variables, plan.layout.factors, training))
        reduced, projection = reduce(plan, coding, training)
        return cls(**vars(reduced), _plan=plan, _coding=coding, _projection=projection, _training=training)

    def __repr__(self) -> str:
        return f"<Design of {self.response!r}: {self.n_obs} rows, {len(self.terms)} terms>"

    @property
    def response(self) -> str:
        return self._plan.response.name

    @property
    def formula(self) -> str | None:
        return self._plan.formula

    @property
    def absorbed(self) -> list[str]:
        return list(self._plan.layout.effects)

    @property
    def total_weight(self) -> float:
        return self._projection.total_weight

    def flat_root(self) -> np.ndarray:
        """R with R R' = `flat_covariance`."""
        return self._projection.uncentred(self._projection.root)

    def flat_noise(self, random: np.random.Generator, count: int) -> Callable[[Place], np.ndarray]:
        """Draws of the error that `Rows.leverage` measures, shared among all the rows they are applied to."""
        return self._projection.noise(random, count)

    def term(self, name: str) -> Term:
        return self._terms[find_term(str(name), self._terms)]

    def rows(self, data: Any = None, *, response: bool = False, weights: Any = None, y: Any = None) -> Iterator[Rows]:
        """New data in blocks of bounded size; by default the rows that the fit used.

        `y` gives the response beside the new data, as a fit from arrays needs.
        """
        if data is not None:
            return self._rows(self._read(data, response, weights, y), response)
        if weights is not None or y is not None:
            raise InputError("Weights and y can be given only with new data; the fitted rows keep their own.")
        return self._rows(self._used().blocks(), response)

    def matrix(self, terms: Sequence[str]) -> tuple[pd.Series, pd.DataFrame, np.ndarray | None]:
        """The training y, the raw columns of these terms, and the weights."""
        names = list(dict.fromkeys(c for name in as_names(terms, "terms") for c in self.term(name).columns))
        wanted = [0, *(self._places[name] for name in names)]
        parts = [(b.index, m[:, wanted], b.weights) for b, m in self._coding.matrices(self._used().blocks())]
        indexes, matrices, weights = zip(*parts, strict=True)
        index, values = indexes[0].append(list(indexes[1:])), np.vstack(matrices)
        return (
            pd.Series(values[:, 0], index, name=self.response),
            pd.DataFrame(values[:, 1:], index, names),
            None if self._plan.layout.weights is None else np.concatenate(weights),
        )

    def training_column(self, name: str) -> np.ndarray:
        """A column of the original data, on the rows used."""
        training, name = self._used(), str(name)
        if training.source is not None:
            column = training.source.column(training.source.require(name))
            return column[np.concatenate([block.positions for block in training.blocks()])]
        known = self._plan.layout.names
        if name not in known:
            raise InputError(f"A saved fit holds only the columns it used, not {name!r}.{did_you_mean(name, known)}")
        parts = (b.effects[name] if name in b.effects else b.column(name) for b in training.blocks())
        return np.concatenate([part.text() if isinstance(part, Labels) else part for part in parts])

    def split(self, test: np.ndarray) -> tuple["Design", list[Rows]]:
        """A design fitted without the `test` rows, and those rows, in the data's order and with y."""
        training = self._used()
        held_out = np.zeros(self.n_obs, dtype=bool)
        try:
            held_out[test] = True
        except IndexError:
            raise InputError(f"The test rows must be positions among the {self.n_obs:,} rows used.") from None
        design = Design.fit(self._plan, training.subset(~held_out))
        return design, list(design._rows(training.subset(held_out).blocks(), response=True))

    def to_state(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A header for JSON, and arrays that need no pickle."""
        fits = self.n_obs * len(self._plan.layout.names) <= MOST_SAVED_CELLS
        return state.pack(self, self._plan, self._coding, self._projection, self._training if fits else None)

    @classmethod
    def from_state(cls, header: dict[str, Any], arrays: Mapping[str, np.ndarray]) -> "Design":
        reduced, plan, coding, projection, training = state.unpack(header, arrays)
        return cls(**vars(reduced), _plan=plan, _coding=coding, _projection=projection, _training=training)

    @cached_property
    def _terms(self) -> dict[str, Term]:
        return {term.name: term for term in self.terms}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {name: place for place, name in enumerate(self._coding.names) if place}

    def _used(self) -> Training:
        if self._training is None:
            raise InputError(
                f"The training rows were not saved with this fit, as they exceed {MOST_SAVED_CELLS:,} cells. "
                "Pass the data explicitly."
            )
        return self._training

    def _rows(self, blocks: Iterable[Block], response: bool) -> Iterator[Rows]:
        wanted = [self._places[name] for name in self.columns]
        for block, matrix in self._coding.matrices(blocks, response):
            residual, offset, leverage, place = self._projection.apply(block, matrix)
            weights = block.weights
            if weights is None and self._plan.layout.weights is None:
                weights = np.ones(len(block))
            z = residual.T[wanted].T
            z /= self.scale[1:]
            y = matrix[:, 0].copy() if response else None
            yield Rows(block.index, z, offset, leverage, weights, y, place)

    def _read(self, data: Any, response: bool, weights: Any, y: Any) -> Iterator[Block]:
        source = self._source(data)
        if y is not None:
            if self._plan.response.node[0] != "column" or self.response in source:
                raise InputError(f"Give the response {self.response!r} through the new data, not as y.")
            source.attach(self.response, y)
        layout = self._layout(source, response, weights)
        if lacking := [name for name in layout.names if name not in source]:
            unused = set(source.columns) - set(layout.names)
            raise InputError(
                f"The new data lack the column{'s' * (len(lacking) > 1)} {listed(lacking)}."
                + did_you_mean(lacking[0], unused)
            )

        def complete(block: Block) -> Block:
            refuse_gaps(block, block.gaps(), "new data must be complete")
            return block

        return (complete(layout.read(chunk)) for chunk in source.chunks())

    def _source(self, data: Any) -> Source:
        names = self._plan.array_columns
        if isinstance(data, pd.Series) and set(map(str, data.index[:1000])) & set(self._plan.layout.names):
            return Source(data.to_frame().T)  # one row, as `frame.loc[label]` gives it
        if names is None or not is_positional(data):
            return Source(data)
        one_row = len(names) > 1 and isinstance(data, list | tuple | np.ndarray) and all(map(np.isscalar, data))
        return Source.of_arrays([data] if one_row else data, names)

    def _layout(self, source: Source, response: bool, weights: Any) -> Layout:
        """The fit's layout, cut down to what these rows need."""
        plan, layout = self._plan, self._plan.layout
        needed = {name for term in plan.products for variable in term for name in columns_in(variable.node)}
        if response:
            needed.update(columns_in(plan.response.node))
        if weights is None:
            name = layout.weights
            weights = name if name is not None and name in source and name not in plan.attached else None
        elif isinstance(weights, str):
            weights = source.require(weights, " for weights")
        else:
            weights = source.attach("weights", weights)
        numbers = [name for name in layout.numbers if name in needed and name != weights]
        return replace(
            layout,
            numbers=numbers if weights is None else [*numbers, weights],
            factors=[name for name in layout.factors if name in needed],
            weights=weights,
        )

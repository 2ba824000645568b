"""A design as a JSON header and plain arrays. Expressions are saved as trees, so loading parses nothing."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from gprior._design.blocks import Block, Layout
from gprior._design.cells import Labels, levels_present
from gprior._design.coding import Coding
from gprior._design.expressions import Variable
from gprior._design.plan import Plan, Unit
from gprior._design.projection import Projection
from gprior._design.reduction import Reduced, Term
from gprior._design.training import Training
from gprior.errors import InputError

Header = dict[str, Any]
Arrays = dict[str, np.ndarray]


def pack(
    reduced: Reduced, plan: Plan, coding: Coding, projection: Projection, training: Training | None
) -> tuple[Header, Arrays]:
    parts = {
        "reduced": _split({item.name: getattr(reduced, item.name) for item in fields(Reduced)}),
        "projection": _split(vars(projection) | {"effects": None}),
    }
    parts["reduced"][0]["terms"] = [vars(term) for term in reduced.terms]
    if projection.effects is not None:
        parts["effects"] = projection.effects.to_state()
    if training is not None:
        parts["training"] = _pack_rows(list(training.blocks()))
    header: Header = {part: values for part, (values, _) in parts.items()}
    header["plan"] = vars(plan) | {"layout": vars(plan.layout)}
    header["learned"] = list(coding.learned.items())
    return header, {f"{part}.{name}": array for part, (_, own) in parts.items() for name, array in own.items()}


def unpack(header: Header, arrays: Mapping[str, np.ndarray]) -> tuple[Reduced, Plan, Coding, Projection, Any]:
    def arrays_of(part: str) -> Arrays:
        return {key.removeprefix(f"{part}."): arrays[key] for key in arrays if key.startswith(f"{part}.")}

    try:
        plan = _unpack_plan(header["plan"])
        coding = Coding(plan.response, plan.products, {_tuples(n): state for n, state in header["learned"]})
        values: Header = {name: _tuples(value) for name, value in header["reduced"].items()}
        values |= arrays_of("reduced")
        values["terms"] = tuple(Term(**{k: _tuples(v) for k, v in term.items()}) for term in values["terms"])
        reduced = Reduced(**values)
        values = header["projection"] | arrays_of("projection")
        if plan.layout.effects:
            from gprior._design.effects import Effects

            values["effects"] = Effects.from_state(header["effects"], arrays_of("effects"))
        projection = Projection(**values)
        _check_shapes(reduced, coding, projection)
        training = None
        if "training" in header:
            block = _unpack_rows(header["training"], arrays_of("training"), plan.layout)
            training = Training([block], len(block), None)
    except (AttributeError, IndexError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"The saved design is damaged ({type(error).__name__}: {error}).") from None
    return reduced, plan, coding, projection, training


def _check_shapes(reduced: Reduced, coding: Coding, projection: Projection) -> None:
    width = 1 + len(reduced.columns)
    widths = {
        reduced.factor.shape[1],
        len(reduced.scale),
        len(reduced.rank_floor),
        reduced.flat_slopes.shape[1],
    }
    indices = [index for term in reduced.terms for index in term.indices]
    if widths != {width} or indices != list(range(1, width)) or len(projection.means) != len(coding.names):
        raise ValueError("its arrays do not match its terms")


def _split(values: dict[str, Any]) -> tuple[Header, Arrays]:
    arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
    return {name: value for name, value in values.items() if name not in arrays}, arrays


def _tuples(value: Any) -> Any:
    """Undo JSON's turning of tuples into lists."""
    return tuple(map(_tuples, value)) if isinstance(value, list | tuple) else value


def _unpack_plan(saved: Header) -> Plan:
    rebuilt: Header = {
        "response": Variable(*_tuples(saved["response"])),
        "products": [tuple(Variable(*variable) for variable in term) for term in _tuples(saved["products"])],
        "units": [Unit(*unit) for unit in _tuples(saved["units"])],
        "layout": Layout(**saved["layout"]),
    }
    return Plan(**saved | rebuilt)


def _pack_rows(blocks: list[Block]) -> tuple[Header, Arrays]:
    arrays = {"numbers": np.hstack([block.numbers for block in blocks])}
    levels: list[list[str]] = []
    for parts in zip(*([*block.factors.values(), *block.effects.values()] for block in blocks), strict=True):
        present = levels_present(parts)
        numbering = {level: code for code, level in enumerate(present)}
        codes = [part.recode(numbering, "", block.index) for part, block in zip(parts, blocks, strict=True)]
        arrays[f"codes{len(levels)}"] = np.concatenate(codes).astype(np.int32)
        levels.append(present)
    index = blocks[0].index.append([block.index for block in blocks[1:]])
    zones = []
    for depth in range(index.nlevels):
        labels = index.get_level_values(depth)
        zone = getattr(labels, "tz", None)
        zones.append(None if zone is None else str(zone))
        values = (labels if zone is None else labels.tz_convert(None)).to_numpy()
        if values.dtype == object:
            values = pd.Index(values).infer_objects().to_numpy()
        arrays[f"index{depth}"] = values.astype(str) if values.dtype == object else values
    names = [None if name is None else str(name) for name in index.names]
    return {"levels": levels, "index_names": names, "time_zones": zones}, arrays


def _unpack_rows(header: Header, arrays: Arrays, layout: Layout) -> Block:
    depths = []
    for depth, (name, zone) in enumerate(zip(header["index_names"], header["time_zones"], strict=True)):
        level = pd.Index(arrays[f"index{depth}"], name=name)
        depths.append(level if zone is None else level.tz_localize("UTC").tz_convert(zone))
    index = depths[0] if len(depths) == 1 else pd.MultiIndex.from_arrays(depths)
    labels = [Labels(arrays[f"codes{at}"], levels, True) for at, levels in enumerate(header["levels"])]
    places = {name: place for place, name in enumerate(layout.numbers)}
    numbers = arrays["numbers"]
    if numbers.shape != (len(places), len(index)):
        raise ValueError("its rows do not match its columns")
    return Block(
        index,
        np.arange(len(index)),
        places,
        numbers,
        dict(zip(layout.factors, labels[: len(layout.factors)], strict=True)),
        dict(zip(layout.effects, labels[len(layout.factors) :], strict=True)),
        None if layout.weights is None else numbers[places[layout.weights]],
    )

"""The values of expressions on a block of rows, and what they must first learn from the training rows."""

from inspect import signature
from typing import Any

import numpy as np

from gprior._design.bases import BASES, State
from gprior._design.blocks import Block, require_finite
from gprior._design.cells import Labels, level_name, levels_present, to_labels
from gprior._design.expressions import OPERATIONS, Node, Variable, walk
from gprior._design.training import Training
from gprior.errors import InputError, listed

Learned = dict[Node, State]  # a factor's state is its "levels", the base level first


def learn(variables: list[Variable], factors: list[str], training: Training) -> Learned:
    learned: Learned = {}
    for name in factors:
        learned["column", name] = {"levels": levels_present(b.factors[name] for b in training.blocks())}
    for variable in variables:
        if variable.node[0] == "column":
            continue
        for node in walk(variable.node):
            if node[0] == "learned" and node not in learned:
                learned[node] = _learn_transform(Variable(variable.name, node), learned, training)
            if node[0] == "apply":
                _check_compared_level(Variable(variable.name, node), learned)
    return learned


def evaluate(variable: Variable, block: Block, learned: Learned) -> Any:
    """Labels for a factor; else numbers, as a matrix for a basis."""
    name, node = variable
    if node[0] == "column":
        return block.column(node[1])
    if node[0] == "value":
        return node[1]
    if node[1] == "C":
        return _labels(Variable(name, node[2]), block, learned)
    with np.errstate(all="ignore"):
        if node[0] == "learned":
            values = BASES[node[1]].apply(_numbers(Variable(name, node[2]), block, learned), learned[node])
        else:
            values = _apply(node[1], [evaluate(Variable(name, part), block, learned) for part in node[2:]], name)
    # Checked at every step, since a comparison would turn NaN into a valid 0.
    if values.ndim == 1:
        require_finite(values[:, None], [name], block.index)
    return values


def _apply(function: str, operands: list[Any], name: str) -> np.ndarray:
    if function in ("equal", "not_equal") and any(isinstance(operand, Labels) for operand in operands):
        left, right = (o.text() if isinstance(o, Labels) else level_name(o) for o in operands)
        if not any(isinstance(operand, np.ndarray) for operand in operands):
            return np.asarray((left == right) == (function == "equal"), dtype=float)
    for operand in operands:
        _require_numbers(operand, name)
    return np.asarray(OPERATIONS[function](*operands), dtype=float)


def _require_numbers(values: Any, name: str) -> None:
    if isinstance(values, Labels | str):
        raise InputError(f"{name!r} needs numbers, but is given text or a factor.")
    if np.ndim(values) > 1:
        raise InputError(f"In {name!r}, a spline or polynomial is used inside another expression.")


def _numbers(variable: Variable, block: Block, learned: Learned) -> np.ndarray:
    values = evaluate(variable, block, learned)
    _require_numbers(values, variable.name)
    values = np.broadcast_to(values, len(block))
    require_finite(values[:, None], [variable.name], block.index)
    return values


def _labels(variable: Variable, block: Block, learned: Learned) -> Labels:
    values = evaluate(variable, block, learned)
    return values if isinstance(values, Labels) else to_labels(_numbers(variable, block, learned), variable.name)


def _learn_transform(variable: Variable, learned: Learned, training: Training) -> State:
    _, transform, operand, options, named = variable.node
    inner = Variable(variable.name, operand)
    learner: Any = _put_base_first if transform == "C" else BASES[transform].learn
    if transform == "C":
        values: Any = levels_present(_labels(inner, block, learned) for block in training.blocks())
    else:
        values = np.concatenate([_numbers(inner, block, learned) for block in training.blocks()])
    try:
        return learner(values, *options, **dict(named))
    except TypeError:
        known = ", ".join(list(signature(learner).parameters)[1:]) or "none"
        raise InputError(f"Cannot use {variable.name!r}: the options of {transform}() are {known}.") from None
    except ValueError as error:
        raise InputError(f"Cannot use {variable.name!r}: {error}.") from None


def _put_base_first(levels: list[str], base: Any = None) -> State:
    first = levels[0] if base is None else level_name(base)
    if first not in levels:
        raise InputError(f"the base level {first!r} is not among {listed(levels)}")
    return {"levels": [first, *(level for level in levels if level != first)]}


def _check_compared_level(variable: Variable, learned: Learned) -> None:
    """A misspelt level would give a column of zeros."""
    operands = variable.node[2:]
    levels = [level for operand in operands for level in learned.get(operand, {}).get("levels", ())]
    for operand in operands:
        if levels and operand[0] == "value" and isinstance(operand[1], str) and operand[1] not in levels:
            raise InputError(f"In {variable.name!r}, {operand[1]!r} is not among the levels {listed(levels)}.")

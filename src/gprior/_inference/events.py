"""The probability of a statement about which terms are in, such as "A and not (B or C)"."""

import re
from collections.abc import Callable
from itertools import product

import numpy as np

from gprior._design import Design
from gprior._inference.inclusion import cells
from gprior.errors import InputError
from gprior.search.posterior import Posterior

_KEYWORD = re.compile(r"(?:and|or|not)(?=[\s()`]|$)|[()]")
_MOST_DEPTH = 100


def _tokens(text: str) -> list[tuple[str, str]]:
    """(kind, text), where the kind is a keyword, a parenthesis or "name"."""
    tokens = []
    while text := text.lstrip():
        if keyword := _KEYWORD.match(text):
            kind, end = keyword[0], keyword.end()
        else:
            kind, end = "name", _end_of_name(text)
        token, text = text[:end], text[end:]
        quoted = token.count("`") == 2 and token[0] == token[-1] == "`"
        tokens.append((kind, token[1:-1] if quoted else token))
    return tokens


def _end_of_name(text: str) -> int:
    """A name keeps what is in its backticks or in its own parentheses, as in I(x ** 2)."""
    depth, quoted = 0, False
    for position, character in enumerate(text):
        quoted ^= character == "`"
        if not quoted:
            if not depth and (character.isspace() or character == ")"):
                return position
            depth += (character == "(") - (character == ")")
    if quoted or depth:
        raise InputError(f"The event has an unclosed {'backtick' if quoted else 'parenthesis'} in {text!r}.")
    return len(text)


class _Evaluation:
    """Recursive descent, with `not` binding tighter than `and`, and `and` than `or`."""

    def __init__(self, tokens: list[tuple[str, str]], truth: Callable[[str], np.ndarray]) -> None:
        self._left, self._truth = [("end", ""), *reversed(tokens)], truth
        self.result = self._either(0)
        self._expect("end", "'and' or 'or'")

    def _take(self, kind: str) -> bool:
        return self._left[-1][0] == kind and bool(self._left.pop())

    def _expect(self, kind: str, wanted: str) -> str:
        found, text = self._left.pop()
        if found != kind:
            place = "at its end" if found == "end" else f"before {text!r}"
            raise InputError(f"The event needs {wanted} {place}. Put a name with spaces in backticks.")
        return text

    def _either(self, depth: int) -> np.ndarray:
        value = self._both(depth)
        while self._take("or"):
            value = value | self._both(depth)
        return value

    def _both(self, depth: int) -> np.ndarray:
        value = self._single(depth)
        while self._take("and"):
            value = value & self._single(depth)
        return value

    def _single(self, depth: int) -> np.ndarray:
        if depth > _MOST_DEPTH:
            raise InputError(f"The event is nested more than {_MOST_DEPTH} deep.")
        if self._take("not"):
            return ~self._single(depth + 1)
        if self._take("("):
            value = self._either(depth + 1)
            self._expect(")", "')'")
            return value
        return self._truth(self._expect("name", "a term"))


def probability(design: Design, posterior: Posterior, event: str) -> tuple[float, float]:
    """And its Monte Carlo error."""
    if not isinstance(event, str):
        raise InputError(f"An event is text such as 'A and not B', not {event!r}.")
    tokens, candidates = _tokens(event), posterior.problem.space.names
    # The grammar is checked first, so that a name with spaces is not reported as an unknown term.
    _Evaluation(tokens, lambda _: np.ones(1, bool))
    terms = {text: design.term(text) for kind, text in tokens if kind == "name"}
    free = list(dict.fromkeys(term.name for term in terms.values() if term.role == "candidate"))
    numbers = np.array([candidates.index(name) for name in free], int)

    def holds(included: np.ndarray) -> np.ndarray:
        def truth(text: str) -> np.ndarray:
            term = terms[text]
            fixed = np.full(len(included), term.role != "constant")
            return included[:, free.index(term.name)] if term.name in free else fixed

        return _Evaluation(tokens, truth).result.astype(float)

    if len(free) > 2 or (len(free) == 2 and not posterior.is_exact):
        sample = posterior.sample
        values = holds((sample.words[:, numbers // 64] >> numbers % 64 & 1).astype(bool))
        return min(float(sample.weights @ values), 1.0), float(posterior.standard_error(values[:, None])[0])
    values = holds(np.array(list(product((True, False), repeat=len(free))), bool))
    if len(free) == 2:
        return min(float(cells(posterior.joint(numbers))[:, 0, 1] @ values), 1.0), 0.0
    pip, error = (posterior.pip[numbers[0]], posterior.pip_se[numbers[0]]) if free else (1.0, 0.0)
    return float(pip * values[0] + (1 - pip) * values[-1]), float(error * np.ptp(values))

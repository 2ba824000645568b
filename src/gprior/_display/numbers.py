"""Numbers as a journal prints them. These give plain ASCII, which each renderer then sets in its own way."""

import math
import re
from collections.abc import Sequence

_SCIENTIFIC = re.compile(r"(.*\d)e(-?\d+)")
_SMALLEST_PLAIN, _LARGEST_PLAIN = -4, 5  # powers of ten
_MOST_DIGITS = 12


def significant(value: float, digits: int = 3, error: float = 0.0) -> str:
    """`digits` significant digits, or as many more as reach the second digit of `error`."""
    if not math.isfinite(value) or value == 0:
        return f"{value + 0.0:g}"
    if 0 < error < abs(value):
        reach = math.floor(math.log10(abs(value))) - math.floor(math.log10(error)) + 2
        digits = max(digits, min(reach, _MOST_DIGITS))
    mantissa, _, exponent = f"{value:.{digits - 1}e}".partition("e")
    power = int(exponent)
    if _SMALLEST_PLAIN <= power <= max(_LARGEST_PLAIN, digits - 1):
        return fixed(value, max(digits - 1 - power, 0))
    return f"{mantissa}e{power}"


def fixed(value: float, decimals: int) -> str:
    return f"{value:z,.{decimals}f}"


def bounded(value: float, decimals: int = 3, top: float = 1.0) -> str:
    """A probability or an error, which is never rounded to certainty."""
    step = 10.0**-decimals
    if 0 < value < step / 2:
        return f"<{fixed(step, decimals)}"
    if top - step / 2 <= value < top:
        return f">{fixed(top - step, decimals)}"
    return fixed(value, decimals)


def ratio(value: float, limit: float, digits: int = 3) -> str:
    """A Bayes factor, whose digits mean nothing beyond `limit` in either direction."""
    if value > limit:
        return f">{significant(limit, 1)}"
    return f"<{significant(1 / limit, 1)}" if value < 1 / limit else significant(value, digits)


def split_power(number: str) -> tuple[str, str]:
    """'1.2e-9' as ('1.2', '-9'); the power is empty for a plain number."""
    match = _SCIENTIFIC.fullmatch(number)
    return (match[1], match[2]) if match else (number, "")


def shortfalls(numbers: Sequence[str]) -> list[int]:
    """The characters to add after each number, so that the decimal points of a right-aligned column meet."""
    tails = [len(re.sub(r"^[^.e]*", "", number)) for number in numbers]
    longest = max(tails, default=0)
    return [longest - tail for tail in tails]

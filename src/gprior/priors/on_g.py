"""The built-in priors on g. B stands for max(n, p^2) and s for the shrinkage g / (1 + g)."""

import math
from dataclasses import dataclass

import numpy as np

from gprior.priors.base import Criterion, GPrior, Mixture, PointPrior, Setting, number, require


@dataclass(frozen=True)
class Fixed(PointPrior):
    """That fixed g."""

    name = "fixed"
    consistent = False
    g: float

    def __post_init__(self) -> None:
        require("A fixed g", self.g)

    def __str__(self) -> str:
        return number(self.g)

    def value(self, setting: Setting) -> float:
        return float(self.g)


class UIP(PointPrior):
    """g = n: unit information (Kass & Wasserman 1995)."""

    name = "uip"
    consistent = True

    def value(self, setting: Setting) -> float:
        return float(setting.n)


class RIC(PointPrior):
    """g = p^2: the risk inflation criterion (Foster & George 1994)."""

    name = "ric"
    consistent = False

    def value(self, setting: Setting) -> float:
        return float(setting.p**2)


class BRIC(PointPrior):
    """g = max(n, p^2) (Fernández, Ley & Steel 2001)."""

    name = "bric"
    consistent = True

    def value(self, setting: Setting) -> float:
        return setting.benchmark


class HannanQuinn(PointPrior):
    """g = (log n)^3, which mimics the Hannan-Quinn criterion."""

    name = "hq"
    consistent = True

    def value(self, setting: Setting) -> float:
        return math.log(setting.n) ** 3


class EBLocal(GPrior):
    """Empirical Bayes: g = max(F - 1, 0) in each model (Liang et al. 2008)."""

    name = "eb-local"
    model_specific = True
    has_evidence = False
    consistent = False


class EBGlobal(GPrior):
    """Empirical Bayes: the one g that maximises the evidence (Liang et al. 2008)."""

    name = "eb-global"
    has_evidence = False
    consistent = False


class BIC(Criterion):
    """The Bayesian information criterion, with no shrinkage (Raftery 1995)."""

    name = "bic"
    consistent = True

    def penalty(self, setting: Setting) -> float:
        return math.log(setting.n) / 2


class AIC(Criterion):
    """Akaike's information criterion, with no shrinkage."""

    name = "aic"
    consistent = False

    def penalty(self, setting: Setting) -> float:
        return 1.0


class BetaShrinkage(Mixture):
    """g / (scale + g) ~ Beta(b, c). Subclasses give `shapes`, and `scale` if it is not 1."""

    def shapes(self, k: int, setting: Setting) -> tuple[float, float]:
        raise NotImplementedError

    def scale(self, setting: Setting) -> float:
        return 1.0

    def log_density(self, log_excess: np.ndarray, k: int, setting: Setting) -> np.ndarray:
        b, c = self.shapes(k, setting)
        t = log_excess - math.log(self.scale(setting))
        return -b * np.logaddexp(0, -t) - c * np.logaddexp(0, t) - log_excess - log_beta(b, c)

    def tail(self, k: int, setting: Setting) -> float:
        return self.shapes(k, setting)[1]


def log_beta(b: float, c: float) -> float:
    """log Beta(b, c). Log-gammas alone would cancel to 1e-8 at the benchmark prior's b of ten million."""
    small, large = sorted((b, c))
    if large < 1e3:
        return math.lgamma(b) + math.lgamma(c) - math.lgamma(b + c)
    whole = large + small
    stirling = (large - 0.5) * math.log1p(small / large) + small * (math.log(whole) - 1)
    return math.lgamma(small) - stirling - (1 / whole - 1 / large) / 12 + (whole**-3 - large**-3) / 360


@dataclass(frozen=True)
class Beta(BetaShrinkage):
    """s ~ Beta(b, c) (Ley & Steel 2012)."""

    name = "beta"
    consistent = False
    b: float
    c: float

    def __post_init__(self) -> None:
        require("b in beta(b, c)", self.b)
        require("c in beta(b, c)", self.c)

    def shapes(self, k: int, setting: Setting) -> tuple[float, float]:
        return self.b, self.c


@dataclass(frozen=True)
class Benchmark(BetaShrinkage):
    """s ~ Beta(c max(n, p^2), c): the benchmark prior (Ley & Steel 2012)."""

    name = "benchmark"
    consistent = True
    c: float = 0.01

    def __post_init__(self) -> None:
        require("c in benchmark(c)", self.c)

    def shapes(self, k: int, setting: Setting) -> tuple[float, float]:
        return self.c * setting.benchmark, self.c


@dataclass(frozen=True)
class MaruyamaGeorge(BetaShrinkage):
    """s ~ Beta((nu - k)/2 - c, c) (Maruyama & George 2011)."""

    name = "maruyama-george"
    model_specific = True
    consistent = True
    c: float = 0.25

    def __post_init__(self) -> None:
        require("c in maruyama-george(c)", self.c, high=0.5)

    def shapes(self, k: int, setting: Setting) -> tuple[float, float]:
        return (setting.nu - k) / 2 - self.c, self.c


class BottoloRichardson(Mixture):
    """Proportional to 1 / (1 + g) below max(n, p^2) (Bottolo & Richardson 2008)."""

    name = "bottolo-richardson"
    consistent = True

    def support(self, k: int, setting: Setting) -> tuple[float, float]:
        return 0.0, setting.benchmark

    def log_density(self, log_excess: np.ndarray, k: int, setting: Setting) -> np.ndarray:
        return -np.logaddexp(0, log_excess) - math.log(math.log1p(setting.benchmark))


@dataclass(frozen=True)
class HyperG(BetaShrinkage):
    """s ~ Beta(1, a/2 - 1) (Liang et al. 2008)."""

    name = "hyper-g"
    consistent = False
    a: float = 3

    def __post_init__(self) -> None:
        require(f"a in {self.name}(a)", self.a, low=2)

    def shapes(self, k: int, setting: Setting) -> tuple[float, float]:
        return 1.0, self.a / 2 - 1


class HyperGUIP(BetaShrinkage):
    """hyper-g with a = 2 + 2/n (Feldkircher & Zeugner 2009)."""

    name = "hyper-g-uip"
    consistent = True

    def shapes(self, k: int, setting: Setting) -> tuple[float, float]:
        return 1.0, 1 / setting.n


class HyperGRIC(BetaShrinkage):
    """hyper-g with a = 2 + 2/p^2 (Feldkircher & Zeugner 2009)."""

    name = "hyper-g-ric"
    consistent = False

    def shapes(self, k: int, setting: Setting) -> tuple[float, float]:
        return 1.0, 1 / setting.p**2


class Horseshoe(BetaShrinkage):
    """s ~ Beta(1/2, 1/2) (Carvalho, Polson & Scott 2010)."""

    name = "horseshoe"
    consistent = False

    def shapes(self, k: int, setting: Setting) -> tuple[float, float]:
        return 0.5, 0.5


class Robust(Mixture):
    """Proportional to (1 + g)^(-3/2) above (n + 1)/(k + k0) - 1 (Bayarri et al. 2012)."""

    name = "robust"
    model_specific = True
    consistent = True
    _more_columns = 0

    def support(self, k: int, setting: Setting) -> tuple[float, float]:
        return max(0.0, (setting.n + 1) / (k + setting.k0 + self._more_columns) - 1), math.inf

    def log_density(self, log_excess: np.ndarray, k: int, setting: Setting) -> np.ndarray:
        start = math.log1p(self.support(k, setting)[0])
        return math.log(0.5) + 0.5 * start - 1.5 * np.logaddexp(start, log_excess)


class Forte(Robust):
    """Proportional to (1 + g)^(-3/2) above (n + 1)/(k + k0 + 2) - 1 (Forte et al. 2010)."""

    name = "forte"
    _more_columns = 2


class HyperGN(HyperG):
    """g / (n + g) ~ Beta(1, a/2 - 1) (Liang et al. 2008). The default."""

    name = "hyper-g/n"
    consistent = True

    def scale(self, setting: Setting) -> float:
        return float(setting.n)


class HorseshoeN(Horseshoe):
    """g / (n + g) ~ Beta(1/2, 1/2) (Ley & Steel 2012)."""

    name = "horseshoe/n"
    consistent = True

    def scale(self, setting: Setting) -> float:
        return float(setting.n)


@dataclass(frozen=True)
class ZellnerSiow(Mixture):
    """g ~ InverseGamma(1/2, scale^2 n / 2): Cauchy coefficients (Zellner & Siow 1980)."""

    name = "zellner-siow"
    consistent = True
    scale: float = 1

    def __post_init__(self) -> None:
        require("The scale in zellner-siow(scale)", self.scale)

    def log_density(self, log_excess: np.ndarray, k: int, setting: Setting) -> np.ndarray:
        log_rate = math.log(self.scale**2 * setting.n / 2)
        ratio = np.exp(np.minimum(log_rate - log_excess, 600))
        return 0.5 * (log_rate - math.log(math.pi)) - 1.5 * log_excess - ratio


class Intrinsic(Mixture):
    """g = n / ((k + k0 + 1) w) with w ~ Beta(1/2, 1/2) (Casella & Moreno 2006)."""

    name = "intrinsic"
    model_specific = True
    consistent = True

    def support(self, k: int, setting: Setting) -> tuple[float, float]:
        return setting.n / (k + setting.k0 + 1), math.inf

    def log_density(self, log_excess: np.ndarray, k: int, setting: Setting) -> np.ndarray:
        start = math.log(self.support(k, setting)[0])
        return 0.5 * (start - log_excess) - np.logaddexp(start, log_excess) - math.log(math.pi)

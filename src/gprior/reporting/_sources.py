"""The literature that a report cites."""

_JASA = "Journal of the American Statistical Association"
# Each entry: the short form for the text, the year, and the entry for the list.
_WORKS = {
    "barbieri": ("Barbieri and Berger", 2004, "Barbieri, M. M. and Berger, J. O.",
        "Optimal predictive model selection. Annals of Statistics 32, 870–897."),
    "bayarri": ("Bayarri et al.", 2012, "Bayarri, M. J., Berger, J. O., Forte, A. and García-Donato, G.",
        "Criteria for Bayesian model choice with application to variable selection. "
        "Annals of Statistics 40, 1550–1577."),
    "bottolo": ("Bottolo and Richardson", 2008, "Bottolo, L. and Richardson, S.",
        "Fully Bayesian variable selection using g-priors. Working paper, Imperial College."),
    "carvalho": ("Carvalho et al.", 2010, "Carvalho, C. M., Polson, N. G. and Scott, J. G.",
        "The horseshoe estimator for sparse signals. Biometrika 97, 465–480."),
    "casella": ("Casella and Moreno", 2006, "Casella, G. and Moreno, E.",
        f"Objective Bayesian variable selection. {_JASA} 101, 157–167."),
    "chipman": ("Chipman et al.", 1997, "Chipman, H., Hamada, M. and Wu, C. F. J.",
        "A Bayesian variable-selection approach for analyzing designed experiments with complex aliasing. "
        "Technometrics 39, 372–381."),
    "clyde": ("Clyde et al.", 2011, "Clyde, M. A., Ghosh, J. and Littman, M. L.",
        "Bayesian adaptive sampling for variable selection and model averaging. "
        "Journal of Computational and Graphical Statistics 20, 80–101."),
    "feldkircher": ("Feldkircher and Zeugner", 2009, "Feldkircher, M. and Zeugner, S.",
        "Benchmark priors revisited: on adaptive shrinkage and the supermodel effect in Bayesian model "
        "averaging. IMF Working Paper 09/202."),
    "fernandez": ("Fernández et al.", 2001, "Fernández, C., Ley, E. and Steel, M. F. J.",
        "Benchmark priors for Bayesian model averaging. Journal of Econometrics 100, 381–427."),
    "forte": ("Forte et al.", 2010, "Forte, A., Bayarri, M. J., Berger, J. O. and García-Donato, G.",
        "Closed-form objective Bayes factors for variable selection in linear models. Poster, Frontiers of "
        "Statistical Decision Making and Bayesian Analysis."),
    "foster": ("Foster and George", 1994, "Foster, D. P. and George, E. I.",
        "The risk inflation criterion for multiple regression. Annals of Statistics 22, 1947–1975."),
    "george": ("George and McCulloch", 1993, "George, E. I. and McCulloch, R. E.",
        f"Variable selection via Gibbs sampling. {_JASA} 88, 881–889."),
    "hoeting": ("Hoeting et al.", 1999, "Hoeting, J. A., Madigan, D., Raftery, A. E. and Volinsky, C. T.",
        "Bayesian model averaging: a tutorial. Statistical Science 14, 382–401."),
    "kass": ("Kass and Wasserman", 1995, "Kass, R. E. and Wasserman, L.",
        "A reference Bayesian test for nested hypotheses and its relationship to the Schwarz criterion. "
        f"{_JASA} 90, 928–934."),
    "ley2009": ("Ley and Steel", 2009, "Ley, E. and Steel, M. F. J.",
        "On the effect of prior assumptions in Bayesian model averaging with applications to growth "
        "regression. Journal of Applied Econometrics 24, 651–674."),
    "ley2012": ("Ley and Steel", 2012, "Ley, E. and Steel, M. F. J.",
        "Mixtures of g-priors for Bayesian model averaging with economic applications. "
        "Journal of Econometrics 171, 251–266."),
    "liang": ("Liang et al.", 2008, "Liang, F., Paulo, R., Molina, G., Clyde, M. A. and Berger, J. O.",
        f"Mixtures of g priors for Bayesian variable selection. {_JASA} 103, 410–423."),
    "madigan": ("Madigan and York", 1995, "Madigan, D. and York, J.",
        "Bayesian graphical models for discrete data. International Statistical Review 63, 215–232."),
    "maruyama": ("Maruyama and George", 2011, "Maruyama, Y. and George, E. I.",
        "Fully Bayes factors with a generalized g-prior. Annals of Statistics 39, 2740–2765."),
    "raftery": ("Raftery", 1995, "Raftery, A. E.",
        "Bayesian model selection in social research. Sociological Methodology 25, 111–163."),
    "zellner": ("Zellner", 1986, "Zellner, A.",
        "On assessing prior distributions and Bayesian regression analysis with g-prior distributions. In "
        "P. K. Goel and A. Zellner (eds), Bayesian Inference and Decision Techniques: Essays in Honour of "
        "Bruno de Finetti, 233–243. Amsterdam: North-Holland."),
    "siow": ("Zellner and Siow", 1980, "Zellner, A. and Siow, A.",
        "Posterior odds ratios for selected regression hypotheses. In J. M. Bernardo, M. H. DeGroot, "
        "D. V. Lindley and A. F. M. Smith (eds), Bayesian Statistics, 585–603. Valencia: University Press."),
}  # fmt: skip
OF_PRIOR = {
    "uip": "kass", "ric": "foster", "bric": "fernandez", "hq": "fernandez", "eb-local": "liang",
    "eb-global": "liang", "bic": "raftery", "beta": "ley2012", "benchmark": "ley2012",
    "maruyama-george": "maruyama", "bottolo-richardson": "bottolo", "hyper-g": "liang",
    "hyper-g-uip": "feldkircher", "hyper-g-ric": "feldkircher", "horseshoe": "carvalho", "forte": "forte",
    "robust": "bayarri", "hyper-g/n": "liang", "horseshoe/n": "ley2012", "zellner-siow": "siow",
    "intrinsic": "casella",
}  # fmt: skip


class Bibliography:
    """Lists exactly the works that were cited through it."""

    def __init__(self) -> None:
        self._cited: set[str] = set()

    def cite(self, *keys: str) -> str:
        """A citation in brackets, with the space before it; nothing if the keys are empty."""
        known = [key for key in keys if key]
        self._cited.update(known)
        return f" ({'; '.join(f'{_WORKS[key][0]} {_WORKS[key][1]}' for key in known)})" if known else ""

    def entries(self) -> list[str]:
        works = (work for key, work in _WORKS.items() if key in self._cited)
        return [f"{authors} ({year}). {rest}" for _, year, authors, rest in works]

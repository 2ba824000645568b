"""Figures as printed in the two papers, for comparison only.

Ley & Steel (2012), "Mixtures of g-priors for Bayesian model averaging with economic applications", in the version
of 23 July 2012; and Forte, García-Donato & Steel, "Methods and tools for Bayesian variable selection and model
averaging in normal linear regression".
"""

import io

import pandas as pd


def _table(text: str, **options) -> pd.DataFrame:
    return pd.read_csv(io.StringIO(text), sep=r"\s+", index_col=0, na_values="-", **options)


# Ley & Steel's Table 1. Its conditions on the mean (c > 1, a > 4) fail for all the priors that they use.
PROPERTIES = _table("""
prior               truncated model_specific has_mean consistent
benchmark(1)        False     False          False    True
benchmark(0.1)      False     False          False    True
benchmark(0.01)     False     False          False    True
maruyama-george     False     True           False    True
bottolo-richardson  True      False          True     True
hyper-g(3)          False     False          False    False
hyper-g(4)          False     False          False    False
hyper-g-ric         False     False          False    False
hyper-g-uip         False     False          False    True
horseshoe           False     False          False    False
forte               True      True           False    True
hyper-g/n(3)        False     False          False    True
horseshoe/n         False     False          False    True
zellner-siow        False     False          False    True
""")

# Their Tables 2 and 3. Each design, (model, n, p), has the medians of the mean size and of the true model's
# probability in percent.
DESIGNS = [(1, 50, 15), (1, 100, 15), (2, 50, 15), (2, 100, 15), (2, 1000, 15), (2, 10_000, 15)]
DESIGNS += [(3, n, p) for p in (20, 40, 80) for n in (50, 100)]
_TABLE_2 = """
benchmark(1)        4.2 0.4  5.2 3.1  0.1 88  0.1 87  0.1 94  0.0 98
benchmark(0.1)      5.3 0.5  5.9 2.5  0.1 90  0.1 89  0.0 95  0.0 99
benchmark(0.01)     6.2 0.5  6.1 2.3  1.1 56  0.8 45  0.2 89  0.0 97
maruyama-george     5.5 0.5  5.7 2.5  0.3 81  0.1 89  0.0 97  0.0 99
bottolo-richardson  6.4 0.5  6.2 2.2  4.8 18  4.2 20  3.9 28  3.2 31
hyper-g(3)          7.4 0.3  6.9 1.7  6.6  9  6.4  9  6.4  9  6.3  9
hyper-g(4)          7.7 0.3  7.2 1.5  6.8  8  6.6  8  6.7  8  6.6  8
hyper-g-ric         6.3 0.4  6.1 2.2  2.2 41  2.0 40  2.0 40  2.2 44
hyper-g-uip         6.3 0.4  6.2 2.3  2.5 40  2.1 37  2.0 42  2.1 43
horseshoe           6.8 0.4  6.5 2.1  6.5 10  6.2 11  6.3 11  6.3 11
forte               6.0 0.5  6.0 2.4  0.3 78  0.2 86  0.0 96  0.0 99
hyper-g/n(3)        5.8 0.5  5.8 2.4  1.2 44  0.7 53  0.1 91  0.0 98
horseshoe/n         6.1 0.4  6.0 2.4  3.9 29  3.1 35  1.7 54  0.6 66
zellner-siow        5.6 0.5  5.9 2.4  0.4 73  0.2 82  0.1 94  0.0 98
uip                 4.8 0.6  5.1 3.1  0.4 71  0.2 80  0.1 94  0.0 98
ric                 3.6 0.3  4.6 3.6  0.2 87  0.2 86  0.2 86  0.1 87
"""
_TABLE_3 = """
benchmark(1)        6.7 1.1  8.1 23  5.3 0.1  7.6 29  4.1 0.00  7.1 30
benchmark(0.1)      7.0 1.0  8.2 21  6.3 0.1  8.1 20  5.3 0.01  7.9 19
benchmark(0.01)     7.1 1.0  8.2 20  6.6 0.1  8.2 18  6.1 0.01  8.3 15
maruyama-george     7.1 1.0  8.2 20  6.7 0.1  8.3 18  6.2 0.01  8.4 14
bottolo-richardson  7.9 0.5  9.1 10  7.3 0.1  9.0  9  6.7 0.00  9.2  6
hyper-g(3)          7.5 0.8  8.5 16  7.0 0.1  8.5 15  6.5 0.00  8.6 11
hyper-g(4)          7.6 0.8  8.6 15  7.1 0.1  8.6 14  6.6 0.01  8.7 10
hyper-g-ric         7.1 1.0  8.2 20  6.7 0.1  8.3 18  6.2 0.01  8.4 13
hyper-g-uip         7.1 1.0  8.2 20  6.7 0.1  8.3 18  6.2 0.01  8.3 14
horseshoe           7.3 1.0  8.3 18  6.8 0.1  8.3 17  6.4 0.01  8.5 12
forte               7.3 0.9  8.3 18  6.8 0.1  8.4 17  6.4 0.01  8.5 12
hyper-g/n(3)        7.1 1.1  8.2 20  6.7 0.1  8.3 18  6.1 0.01  8.4 13
horseshoe/n         7.2 1.0  8.2 19  6.7 0.1  8.3 18  6.3 0.01  8.4 13
zellner-siow        7.2 1.0  8.3 19  6.8 0.1  8.3 18  6.3 0.01  8.4 13
uip                 7.5 0.8  8.7 14  7.1 0.1  8.6 13  6.6 0.01  8.8  8
ric                 6.2 0.9  7.8 31  4.9 0.0  7.2 36  3.8 0.00  6.6 28
"""
_SIMULATED = pd.concat([_table(text, header=None) for text in (_TABLE_2, _TABLE_3)], axis=1)
SIMULATIONS = {
    design: _SIMULATED.iloc[:, 2 * place : 2 * place + 2].set_axis(["size", "percent"], axis=1)
    for place, design in enumerate(DESIGNS)
}

# Their Table 4: Bayes factors against benchmark(0.01), and the g at which the marginal likelihood peaks.
BAYES_FACTORS = _table("""
prior               fls   sdm
benchmark(0.1)      0.3   -
maruyama-george     16.3  10.1
bottolo-richardson  23.6  57.2
hyper-g(3)          2.3   8.7
hyper-g(4)          0.7   3.0
hyper-g-ric         0.1   0.1
hyper-g-uip         2.4   5.6
horseshoe           11.2  34.6
forte               53.2  123.2
hyper-g/n(3)        21.8  50.8
horseshoe/n         25.9  68.5
zellner-siow        29.8  60.1
uip                 19.7  37.1
ric                 -     0.1
""")
BEST_G = {"fls": 25.5, "sdm": 19.5}
# Their Section 8.1: the share of splits in which the average predicts best.
AVERAGE_WINS = {"fls": "52% to 62%", "sdm": "76% to 92%, and about half under the three largest g"}

# Forte et al., Appendix A: exact inclusion probabilities from BAS, and moments from 3,000 draws of BMS.
CRIME = _table("""
term  pip        mean         sd
M     0.8503615  1.15074387   0.69006929
Ed    0.9775864  1.88879241   0.60288400
Po1   0.6654873  0.56267682   0.54463150
Po2   0.4215797  0.40936002   0.55299266
LF    0.1567424  0.05646821   0.27907629
M_F   0.1603299  -0.01963118  0.66576789
Pop   0.3301836  -0.02271586  0.03980480
NW    0.6792925  0.05948973   0.05845147
U1    0.2082608  -0.01984539  0.14783355
U2    0.5996084  0.20400737   0.21596352
GDP   0.3124840  0.18101443   0.35033505
Ineq  0.9974810  1.43717383   0.38685782
Prob  0.8963338  -0.20653933  0.11614165
Time  0.3333490  -0.06113723  0.14041361
So    0.2306890  0.03782410   0.09277546
""")
# The best models: probabilities from BayesVarSel under g = n, and Bayes factors from BayesFactor.
CRIME_MODELS = {
    "M Ed Po1 NW U2 Ineq Prob": 0.024695841,
    "M Ed Po1 NW U2 Ineq Prob Time": 0.023987471,
    "M Ed Po2 NW U2 Ineq Prob": 0.016258755,
    "M Ed Po1 U2 Ineq Prob": 0.014728156,
    "M Ed Po1 Pop NW U2 Ineq Prob": 0.013640810,
    "M Ed Po1 NW Ineq Prob Time": 0.012415831,
    "M Ed Po1 NW U2 GDP Ineq Prob Time": 0.010720692,
    "M Ed Po2 NW U2 Ineq Prob Time": 0.010106903,
    "M Ed Po2 U2 Ineq Prob": 0.009834356,
    "M Ed Po1 Pop NW Ineq Prob": 0.008994454,
}
CRIME_ZELLNER_SIOW = {
    "M Ed Po1 NW U2 Ineq Prob Time": 23217774828,
    "M Ed Po1 NW U2 Ineq Prob": 22390162522,
    "M Ed Po2 NW U2 Ineq Prob": 15146223575,
    "M Ed Po1 Pop NW U2 Ineq Prob": 13801956643,
    "M Ed Po1 U2 Ineq Prob": 12988208736,
    "M Ed Po1 NW U2 GDP Ineq Prob Time": 11922310558,
}
# Their Table 4, in seconds on a 2.7 GHz Core i5.
SECONDS = _table("""
case                BMS   BayesVarSel  BayesFactor  BAS   mombf
crime-uip           3.07  0.35         -            0.10  0.92
crime-zellner-siow  -     1.26         755.4        0.12  -
schooling-uip       6084  40752        -            -     -
""")

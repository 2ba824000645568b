"""Starting points far apart, and jumps between the modes that are found from them or met later."""

from dataclasses import replace
from itertools import combinations

import numpy as np

from gprior.errors import InputError
from gprior.search.chains import Stepper, fresh_states
from gprior.search.models import Models, blocks, word_count
from gprior.search.problem import Problem
from gprior.search.running import Workers
from gprior.search.target import Jumps, Reach, Step

_GROUPS = 4  # jobs among which the climbs are shared
_FIRST_MODES, LATER_MODES, _LATER_CLIMBS = 10, 32, 160
_MOST_FOR_NEIGHBOURS = 6000  # columns; finding each one's nearest costs n p^2
_SIMILAR = 0.6
_MENU = 512


def _scattered(stepper: Stepper, count: int, random: np.random.Generator) -> np.ndarray:
    """The smallest model, a very large one, and random ones of every size between."""
    problem, space = stepper.problem, stepper.problem.space
    # Near saturation a model fits anything, and a chain leaves that region only slowly.
    largest = min(stepper.reach.columns - space.forced.size, space.max_terms, int(0.8 * space.nu))
    if len(space) > space.nu:
        largest = min(largest, space.nu // 4, 24)
    lengths = np.append([0, largest], random.integers(0, largest + 1, count))[:count]
    weighted = np.flatnonzero(problem.log_prior.by_included[: space.max_terms + 1] > -np.inf)
    wishes = np.full((count, max(largest, weighted.max(initial=0)) + 1), -1)
    depth = np.array([len(space.ancestors(term)) if term in space.parents else 0 for term in range(len(space))])
    for row, length in zip(wishes, lengths, strict=True):
        length = weighted[np.abs(weighted - length).argmin()]
        chosen = random.permutation(len(space))[:length]
        lineage = dict.fromkeys(older for term in chosen.tolist() for older in (*sorted(space.ancestors(term)), term))
        terms = np.array(list(lineage), np.int64)[:length]
        row[:length] = terms[np.argsort(depth[terms], kind="stable")]
    words = stepper.target.grow(wishes, np.zeros(word_count(len(space)), np.int64))
    possible = Models.equal(problem, words).log_prior > -np.inf
    if not possible.any():
        raise InputError("No model with positive prior probability and full rank could be found to start from.")
    return np.resize(words[possible], words.shape)


def _related(problem: Problem) -> list[tuple[int, ...]]:
    """Sets of terms that may have to move together: similar columns, rivals, a term and its margins."""
    space = problem.space
    sets: list[tuple[int, ...]] = [pair for members in space.exclusive for pair in combinations(members, 2)]
    for child, parents in space.parents.items():
        sets += [(child, parent) for parent in parents] + [(child, *space.ancestors(child))]
        sets += combinations(parents, 2) if space.weak else []
    if 1 < len(space) <= _MOST_FOR_NEIGHBOURS:
        columns = problem.factor[:, space.first]
        for rows in blocks(len(space), len(space)):
            # Rounded, so that the last digits of a threaded product decide nothing.
            similarity = np.abs(columns[:, rows].T @ columns).round(9)
            own = np.arange(len(space))[rows]
            similarity[np.arange(own.size), own] = 0
            near = similarity.max(axis=1) > _SIMILAR
            sets += zip(own[near].tolist(), similarity.argmax(axis=1)[near].tolist(), strict=True)
    if problem.log_prior.by_included[: space.max_terms + 1].min() == -np.inf:
        # Sizes with no weight can be crossed only by several terms at once.
        gap = np.diff(np.flatnonzero(problem.log_prior.by_included > -np.inf), prepend=-1).max()
        random = np.random.default_rng(0)
        sets += [tuple(random.permutation(len(space))[: 2 + i % gap].tolist()) for i in range(8 * len(space))]
    return sets


def _distinct(sets: list[tuple[int, ...]]) -> tuple[tuple[int, ...], ...]:
    return tuple(dict.fromkeys(tuple(sorted(terms)) for terms in sets if len(terms) > 1))


def warm_up(
    problem: Problem, chains: int, random: np.random.Generator, workers: Workers
) -> tuple[Stepper, np.ndarray, np.ndarray]:
    """A stepper with its jumps, the chains' starting models, and the modes found."""
    related = _distinct(_related(problem))
    stepper = Stepper(problem, Reach.first(problem), Jumps(related, tuple(range(len(related))), len(related) / 4))
    climbs = _GROUPS * max(int(np.clip(4e6 / problem.factor.size, 2, 12)), -(-chains // _GROUPS))
    ends = _climb(stepper, _scattered(stepper, climbs, random), Step(16, greedy_after=8), random, workers)
    modes = _highest(problem, ends, _FIRST_MODES)
    return *_with_jumps(stepper, related, modes, ends[:chains], random, workers), modes


def retuned(
    stepper: Stepper, draws: Models, best: Models, current: np.ndarray, random: np.random.Generator, workers: Workers
) -> Stepper:
    """The stepper with jumps between the modes that its chains have met, which a short warm-up can miss."""
    problem = stepper.problem
    starts = np.concatenate([best.words, random.choice(draws.words, _LATER_CLIMBS - len(best))])
    climber = Stepper(problem, stepper.reach, work=stepper.work)
    modes = _highest(problem, _climb(climber, starts, Step(3, greedy_after=0), random, workers), LATER_MODES)
    tuned, _ = _with_jumps(climber, _distinct(_related(problem)), modes, current, random, workers)
    return replace(stepper, reach=tuned.reach, jumps=tuned.jumps)


def _climb(
    stepper: Stepper, starts: np.ndarray, step: Step, random: np.random.Generator, workers: Workers
) -> np.ndarray:
    groups = starts.reshape(-1, _GROUPS, starts.shape[1]).swapaxes(0, 1).copy()
    outcomes = stepper.step(fresh_states(groups, random), step, workers)
    return np.stack([outcome.state.words for outcome in outcomes], axis=1).reshape(starts.shape)


def _highest(problem: Problem, words: np.ndarray, most: int) -> np.ndarray:
    found = Models.equal(problem, words).distinct
    order = np.argsort(-found.log_weight, kind="stable")
    return found[order[found.log_weight[order] > found.log_weight.max() - 15][:most]].words


def _with_jumps(
    stepper: Stepper,
    related: tuple[tuple[int, ...], ...],
    modes: np.ndarray,
    starts: np.ndarray,
    random: np.random.Generator,
    workers: Workers,
) -> tuple[Stepper, np.ndarray]:
    """A stepper with a menu of jumps, and where the chains that tried them out ended."""
    problem = stepper.problem
    # A chain that starts at a poor mode must have a way out as well.
    differences = [first ^ second for first, second in combinations(modes, 2)] + list(starts ^ modes[0])
    model, term = Models.equal(problem, np.array(differences)).members
    bridges = _distinct([tuple(term[model == i].tolist()) for i in range(len(differences))])
    sets = _distinct([*bridges, *related])

    def menu(merit: np.ndarray) -> tuple[int, ...]:
        # However many pairs of similar columns there are, they must not crowd the modes off the menu.
        ours, others = np.split(merit, [len(bridges)])
        merit = np.append(ours * max(others.sum() / max(ours.sum(), 1e-9), 1), others)
        copies = np.ceil(max(_MENU, 4 * len(sets)) * merit / max(merit.sum(), 1e-9))
        return tuple(np.repeat(np.arange(len(sets)), copies.astype(int)).tolist())

    # A trial run shows which jumps are ever accepted. Those between modes stay on the menu regardless.
    stepper = replace(stepper, jumps=Jumps(sets, menu(np.ones(len(sets))), min(len(sets) / 8, 64)))
    trial = stepper.step(fresh_states(starts, random), Step(min(128, stepper.stride)), workers)
    tried, chances = np.sum([outcome.record.jump_chances for outcome in trial], axis=0).T
    merit = np.sqrt(chances / np.maximum(tried, 1)) + 0.02 + 0.1 * (np.arange(len(sets)) < len(bridges))
    # A jump costs the same whatever p is, so the dearer a scan, the more can go with it.
    rate = max(0.25, len(problem.space.deciding) / 4, len(problem.space) / 128)
    states = np.array([outcome.state.words for outcome in trial])
    return replace(stepper, jumps=Jumps(sets, menu(merit), rate)), states

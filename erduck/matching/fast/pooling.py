"""Learns which fields matter in a task, by pooling the network's verdicts over a sample of its pairs as EM would."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import evenly, logit, sigmoid, spread, take
from erduck.compiled import kernel
from erduck.matching.fast.features import (
    AGREEMENT,
    FIELD_COUNTS,
    LEVEL_STEP,
    LEVELS,
    PAIR_SETS,
    PROFILE,
    RATIOS,
    SHARES_BELOW,
    F,
)
from erduck.pairs import pair_keys
from erduck.profiles import Task
from erduck.profiles.patterns import Sample
from erduck.profiles.records import CODE, DATE, POSITION, QUANTITY, Records
from erduck.profiles.statistics import TermStats
from erduck.profiles.words import NUMBER
from erduck.tables import Flags, Floats, Ints

_AGREEMENT = np.array([getattr(F, name) for name in AGREEMENT])
_ALIKE = [AGREEMENT.index(name) for name in ("equal", "gram_cosine", "words_anywhere_most", "near_in_rank")]
_SMOOTHING = 1.0  # pairs of middling agreement that are added to every mean
_TRUSTED_PAIRS = 8
_NO_COMPETITOR = -12.0
_PROFILED_RECORDS, _PROFILED_WORDS = 2_000, 30
_LEAST_MATCHES, _LEAST_LIFT = 8, 0.02
_IMPLAUSIBLE, _MOST_BY_SEARCH = -3.0, 0.12


class PairSample(NamedTuple):
    """All the candidate pairs of some records, the seeds, and some random pairs."""

    ends: Ints  # pair by end: the seed's number, or -1
    seeds: int
    fields: NDArray[np.uint8]  # as in Comparisons
    random: NDArray[np.uint8]


class TaskParameters(NamedTuple):
    """What was pooled from a task, by field."""

    statistics: Floats  # its profile, its mean AGREEMENT in each of PAIR_SETS, and FIELD_COUNTS
    by_level: Floats  # then by level: SHARES_BELOW and RATIOS


def profile_fields(task: Task, records: Records, stats: TermStats, declared: Flags) -> Floats:
    """Field by PROFILE, each from 0 to 1."""
    rows = [task.cells[side][evenly(len(task.cells[side]), _PROFILED_RECORDS)] for side in task.sides]
    copied, profile = (
        (task.copies > 1).sum() / (stats.records + 1),
        np.zeros((len(task.fields), len(PROFILE)), np.float32),
    )
    redundancy = _redundancy(records, np.concatenate([side[evenly(len(side), 100)] for side in rows]))
    for field, kind in enumerate(records.kinds):
        filled = [float(np.mean(side[:, field] >= 0)) if len(side) else 0 for side in rows]
        cells = np.concatenate([side[:, field] for side in rows])
        cells = cells[cells >= 0]
        if not len(cells):
            continue
        values, following = records.values[cells], records.values[cells + 1]
        # Within the sample, so that a huge table looks like a large one.
        _, value, counts = np.unique(cells, return_inverse=True, return_counts=True)
        counts = counts[value]
        word_counts = following["first_word"] - values["first_word"]
        firsts, lasts = records.words[values["first_word"]], records.words[following["first_word"].astype(np.int64) - 1]
        numbers = np.sort(values["number"][~np.isnan(values["number"])])
        low, high = numbers[[len(numbers) // 10, len(numbers) * 9 // 10]] if len(numbers) else (0, 0)
        texts = Sample(take(task.values, cells[evenly(len(cells), 40)]))
        figures = {
            "code": kind == CODE,
            "quantity": kind == QUANTITY,
            "date": kind == DATE,
            "position": kind == POSITION,
            "one_sided": min(filled) == 0,
            "declared": declared[field],
            "filled": np.mean(filled),
            "rarity": values["rarity"].mean(),
            "repeats": np.log(counts).mean() / 5,
            "distinct": (counts <= 2 - task.within).mean(),
            "most_repeated": np.log(counts.max()) / np.log(len(cells) + 20),
            "letters": np.log1p(following["first_letter"] - values["first_letter"]).mean() / 6,
            "words": np.log1p(word_counts).mean() / 3,
            "numbers": ((firsts["shape"] == NUMBER).mean() + (lasts["shape"] == NUMBER).mean()) / 2,
            "given_names": (firsts["is_given_name"] | lasts["is_given_name"]).mean(),
            "mail": texts.share("@"),
            "lists": texts.share("[;|]"),
            "spread": np.log1p(high - low) / 12,
            "year": kind == CODE and 1500 <= low <= high <= 2100,
            "records": np.log(stats.records + 1) / 9,
            "copies": np.sqrt(copied),
            "fields": np.log(len(task.fields)) / 3,
            "within": task.within,
            "redundancy": redundancy[field],
        }
        profile[field] = [figures[name] for name in PROFILE]
    return profile.clip(0, 1)


def _redundancy(records: Records, cells: Ints) -> NDArray:
    """How far each field's words are also in other fields of the same record, where they would count again."""
    record, field = np.nonzero(cells >= 0)
    firsts, ends = (records.values["first_word"][cells[record, field] + step].astype(np.int64) for step in (0, 1))
    cell, place = spread(np.minimum(ends - firsts, _PROFILED_WORDS))
    _, word, counts = np.unique(
        pair_keys(record[cell], records.words["hash"][firsts[cell] + place]), return_inverse=True, return_counts=True
    )
    return np.bincount(field[cell], 1 - 1 / counts[word], cells.shape[1]) / (
        np.bincount(field[cell], minlength=cells.shape[1]) + 1
    )


def pool(profile: Floats, sample: PairSample, verdicts: tuple[Floats, Floats] | None = None) -> TaskParameters:
    """`verdicts` are the pairs' logits, and by field those without that field. Else only random pairs are pooled."""
    fields = len(profile)
    sums = np.zeros((len(PAIR_SETS), fields, len(AGREEMENT) + 1))
    levels, counts = np.zeros((len(PAIR_SETS), fields, LEVELS)), np.zeros((fields, len(FIELD_COUNTS)))
    _add_up(sample.random, np.ones((len(sample.random), 1), np.float32), _AGREEMENT, sums[0], levels[0])
    if verdicts is not None:
        weights = _pair_sets(sample, *verdicts)
        for number, name in enumerate(PAIR_SETS[1:], 1):
            _add_up(sample.fields, np.ascontiguousarray(weights[name]), _AGREEMENT, sums[number], levels[number])
        likely, agreeing = weights["likely"], sample.fields[:, :, F.gram_cosine] > 200
        figures = {name: np.log1p(sums[number, :, -1]) / 6 for number, name in enumerate(PAIR_SETS)} | {
            "pooled": 1,
            "compared": sums[PAIR_SETS.index("likely"), :, -1] / (likely.sum() + _SMOOTHING),
            "others_agree": (weights["likely_by_others"] * agreeing).sum(axis=0) / (agreeing.sum(axis=0) + _SMOOTHING),
            "match": (likely * agreeing).sum(axis=0) / (agreeing.sum(axis=0) + _SMOOTHING),
            "matched": np.sqrt(sums[PAIR_SETS.index("best_by_others"), :, -1] / (sample.seeds + _SMOOTHING)),
        }
        for number, name in enumerate(FIELD_COUNTS):
            counts[:, number] = figures[name]
    means = (sums[:, :, :-1] + 0.3 * _SMOOTHING) / (sums[:, :, -1:] + _SMOOTHING)
    means = 0.5 + logit(means.clip(0.002, 0.998)) / 10  # one in a hundred is far from one in ten
    statistics = np.hstack([profile, *means, counts.clip(0, 1)])
    return TaskParameters(statistics.astype(np.float32), _by_level(levels))


def _pair_sets(sample: PairSample, logits: Floats, by_others: Floats) -> dict[str, Floats]:
    """Each pair's weight in each set, by field or for all fields."""
    verdicts = np.column_stack([logits, by_others])
    leads, best = np.empty_like(verdicts), np.full((sample.seeds, 2, verdicts.shape[1]), _NO_COMPETITOR, np.float32)
    _leads(sample.ends, verdicts, best, leads)
    usual = np.median(best[:, 0], axis=0) if sample.seeds else 0
    probable, high = sigmoid(verdicts), sigmoid((verdicts - usual) / 2 + 1)
    likely = probable[:, :1] * np.minimum(2 * sigmoid(leads[:, :1] + 2), 1)
    top = high[:, :1] * sigmoid(2 * leads[:, :1] + 1)
    return {
        "likely": likely,
        "likely_by_others": probable[:, 1:],
        "best_by_others": high[:, 1:] * sigmoid(leads[:, 1:] - 2),
        "top": top,
        "unlikely": (1 - probable[:, :1]) * (1 - top),
    }


def _by_level(counts: NDArray) -> Floats:
    """From counts by set, field and level. With few pairs every figure shrinks to 0."""
    counts = counts[:, :, 1:]
    totals = counts.sum(axis=2, keepdims=True)
    shares = dict(zip(PAIR_SETS, (counts + 0.3) / (totals + 0.3 * counts.shape[2]), strict=True))
    trust = dict(zip(PAIR_SETS, totals / (totals + _TRUSTED_PAIRS), strict=True))
    figures = [np.log(2 * np.cumsum(shares[name], axis=1) - shares[name]) / 3 * trust[name] for name in SHARES_BELOW]
    figures += [_rising(np.log(shares[m] / shares[u])) / 4 * trust[m] * trust[u] for m, u in RATIOS]
    return np.pad(np.stack(figures, axis=2), ((0, 0), (1, 0), (0, 0))).astype(np.float32)


def _rising(figures: NDArray) -> NDArray:
    """Midway between the nearest figures above and below that never fall, so that more agreement never costs."""
    return (np.maximum.accumulate(figures, axis=1) + np.minimum.accumulate(figures[:, ::-1], axis=1)[:, ::-1]) / 2


def idle_fields(sample: PairSample, logits: Floats, by_others: Floats) -> Flags:
    """The fields in which matches agree no more than random pairs do, and which keep few other pairs apart.

    A field that only one table has can keep no pair apart, so there the top pairs may stand in for the matches.
    """
    idle, matches = np.zeros(sample.fields.shape[1], np.bool_), logits > 0
    if min(len(logits), len(sample.random)) < _LEAST_MATCHES:
        return idle
    top, kept_apart = (
        matches | (_pair_sets(sample, logits, by_others)["top"][:, 0] > 0.7),
        (by_others[~matches] > 0).sum(axis=0),
    )
    for field in range(len(idle)):
        pairs, random = sample.fields[:, field], sample.random[:, field]
        if not pairs[:, F.both].any():
            matched, random = pairs[top & (pairs[:, F.active] > 0)], random[random[:, F.active] > 0]
        elif kept_apart[field] < matches.sum():
            matched, random = pairs[matches & (pairs[:, F.both] > 0)], random[random[:, F.both] > 0]
        else:
            continue
        if min(len(matched), len(random)) >= _LEAST_MATCHES:
            m, u = (chosen[:, _AGREEMENT[_ALIKE]] / 255 for chosen in (matched, random))
            error = u.std(axis=0) * np.sqrt(1 / len(matched) + 1 / len(random))
            # The search favours pairs that agree, so a little agreement may be its doing, as it is among non-matches.
            others = pairs[(logits < _IMPLAUSIBLE) & (pairs[:, F.both] > 0)][:, _AGREEMENT[_ALIKE]] / 255
            by_search = np.minimum(others.sum(axis=0) / (len(others) + 1) - u.mean(axis=0), _MOST_BY_SEARCH).clip(0)
            idle[field] = (m.mean(axis=0) - u.mean(axis=0) < _LEAST_LIFT + 2.5 * error + by_search).all()
    return idle


@kernel
def _add_up(fields: NDArray, weights: Floats, chosen: NDArray, sums: NDArray, levels: NDArray) -> None:
    """By field: the weighted sums of the chosen features and of the weights, and the weight at each level."""
    for pair in range(len(fields)):
        for field in range(fields.shape[1]):
            weight = weights[pair, min(field, weights.shape[1] - 1)]
            if weight > 1e-4:
                levels[field, fields[pair, field, F.level] // LEVEL_STEP] += weight
                # A lone value counts only in a field that never has two.
                weight *= (fields[pair, field, F.both] + 0.01 * fields[pair, field, F.active]) / 255
                for number in range(len(chosen)):
                    sums[field, number] += weight * (1 / 255) * fields[pair, field, chosen[number]]
                sums[field, len(chosen)] += weight


@kernel
def _leads(ends: Ints, logits: Floats, best: Floats, leads: Floats) -> None:
    """How far each pair is ahead of its seed's best other pair, at the end where it is further ahead."""
    for pair in range(len(ends)):
        for seed in ends[pair]:
            for column in range(logits.shape[1] * (seed >= 0)):
                first, own = best[seed, 0, column], logits[pair, column]
                best[seed, 0, column], best[seed, 1, column] = (
                    max(first, own),
                    max(best[seed, 1, column], min(first, own)),
                )
    for pair in range(len(ends)):
        for column in range(logits.shape[1]):
            own, lead = logits[pair, column], -np.inf
            for seed in ends[pair]:
                if seed >= 0:
                    lead = max(lead, own - best[seed, int(own == best[seed, 0, column]), column])
            leads[pair, column] = lead

"""Learns which fields matter in a task, by pooling the network's verdicts over a sample of its pairs as EM would."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import evenly, sigmoid
from erduck.compiled import kernel, positions
from erduck.matching.fast.features import AGREEMENT, FIELD, FIELD_COUNTS, PAIR_SETS, PROFILE
from erduck.profiles import Task
from erduck.profiles.patterns import Sample
from erduck.profiles.records import CODE, DATE, POSITION, QUANTITY, Records
from erduck.profiles.statistics import TermStats
from erduck.profiles.words import NUMBER
from erduck.tables import Flags, Floats, Ints

F = positions(FIELD)
_AGREEMENT = np.array([getattr(F, name) for name in AGREEMENT])
_ALIKE = [AGREEMENT.index(name) for name in ("equal", "gram_cosine", "words_anywhere_most", "near_in_rank")]
_SMOOTHING = 1.0  # pairs of middling agreement that are added to every mean
_NO_COMPETITOR = -6.0
_PROFILED_RECORDS = 2_000
_LEAST_MATCHES, _LEAST_LIFT = 8, 0.02


class PairSample(NamedTuple):
    """All the candidate pairs of some records, the seeds, and some random pairs."""

    ends: Ints  # pair by end: the seed's number, or -1
    seeds: int
    fields: NDArray[np.uint8]  # as in Comparisons
    random: NDArray[np.uint8]


class Pooled(NamedTuple):
    """By field."""

    counts: Floats  # then by PAIR_SETS
    means: Floats  # then by PAIR_SETS and AGREEMENT
    summary: Floats  # then by FIELD_COUNTS


def profile_fields(task: Task, records: Records, stats: TermStats, declared: Flags) -> Floats:
    """Field by PROFILE, each from 0 to 1."""
    rows = [task.cells[side][evenly(len(task.cells[side]), _PROFILED_RECORDS)] for side in task.sides]
    scale, profile = np.log(stats.records + 20), np.zeros((len(task.fields), len(PROFILE)), np.float32)
    for field, kind in enumerate(records.kinds):
        filled = [np.mean(side[:, field] >= 0) if len(side) else 0 for side in rows]
        cells = np.concatenate([side[:, field] for side in rows])
        cells = cells[cells >= 0]
        if not len(cells):
            continue
        values, following = records.values[cells], records.values[cells + 1]
        word_counts = following["first_word"] - values["first_word"]
        firsts, lasts = records.words[values["first_word"]], records.words[following["first_word"].astype(np.int64) - 1]
        numbers = np.sort(values["number"][~np.isnan(values["number"])])
        low, high = numbers[[len(numbers) // 10, len(numbers) * 9 // 10]] if len(numbers) else (0, 0)
        texts = Sample(task.values[slice(*task.value_starts[field : field + 2])], size=40)
        figures = {
            "code": kind == CODE,
            "quantity": kind == QUANTITY,
            "date": kind == DATE,
            "position": kind == POSITION,
            "one_sided": min(filled) == 0,
            "declared": declared[field],
            "filled": np.mean(filled),
            "rarity": values["rarity"].mean(),
            "repeats": np.log(values["count"]).mean() / 6,
            "distinct": (values["count"] <= 2 - task.within).mean(),
            "most_repeated": np.log(values["count"].max()) / scale,
            "letters": np.log1p(following["first_letter"] - values["first_letter"]).mean() / 6,
            "words": np.log1p(word_counts).mean() / 3,
            "numbers": ((firsts["shape"] == NUMBER).mean() + (lasts["shape"] == NUMBER).mean()) / 2,
            "given_names": (firsts["is_given_name"] | lasts["is_given_name"]).mean(),
            "mail": texts.share("@"),
            "lists": texts.share("[;|]"),
            "spread": np.log1p(high - low) / 12,
            "year": kind == CODE and 1500 <= low <= high <= 2100,
            "records": scale / 12,
            "fields": np.log(len(task.fields)) / 3,
            "within": task.within,
        }
        profile[field] = [figures[name] for name in PROFILE]
    return profile.clip(0, 1)


def pool(sample: PairSample, logits: Floats | None = None, by_others: Floats | None = None) -> Pooled:
    """`by_others` is pair by field: the logit without that field. With no logits, only the random pairs are pooled."""
    fields = sample.fields.shape[1]
    sums = np.zeros((fields, len(PAIR_SETS), len(AGREEMENT) + 1))
    summary = np.zeros((fields, len(FIELD_COUNTS)), np.float32)
    _add_up(sample.random, np.ones((len(sample.random), fields), np.float32), _AGREEMENT, sums[:, 0])
    if logits is not None and by_others is not None:
        verdicts = np.column_stack([logits, by_others])
        leads = np.empty_like(verdicts)
        _leads(sample.ends, verdicts, np.full((sample.seeds, 2, fields + 1), _NO_COMPETITOR, np.float32), leads)
        probable, clear = sigmoid(verdicts), sigmoid(leads - 2)
        likely = probable[:, 0] * np.minimum(2 * sigmoid(leads[:, 0] + 2), 1)
        weights = (np.repeat(likely[:, None], fields, axis=1), probable[:, 1:], clear[:, 1:] * sigmoid(by_others + 5))
        for number, weight in enumerate(weights, 1):
            _add_up(sample.fields, np.ascontiguousarray(weight), _AGREEMENT, sums[:, number])
        agreeing = sample.fields[:, :, F.gram_cosine] > 200
        figures = {
            "pooled": 1,
            **{name: np.log1p(sums[:, number, -1]) / 6 for number, name in enumerate(PAIR_SETS)},
            "compared": (likely[:, None] * (sample.fields[:, :, F.both] > 0)).sum(axis=0) / (likely.sum() + _SMOOTHING),
            "others_agree": (probable[:, 1:] * agreeing).sum(axis=0) / (agreeing.sum(axis=0) + _SMOOTHING),
            "match": (likely[:, None] * agreeing).sum(axis=0) / (agreeing.sum(axis=0) + _SMOOTHING),
            "matched": np.sqrt(sums[:, 3, -1] / (sample.seeds + _SMOOTHING)),
        }
        for number, name in enumerate(FIELD_COUNTS):
            summary[:, number] = figures[name]
    usual = np.array([0.1, 0.5, 0.5, 0.5])[:, None] * _SMOOTHING
    means = (sums[:, :, :-1] + usual) / (sums[:, :, -1:] + _SMOOTHING)
    return Pooled(sums[:, :, -1].astype(np.float32), means.astype(np.float32), summary.clip(0, 1))


def field_statistics(profile: Floats, pooled: Pooled) -> Floats:
    return np.hstack([profile, pooled.means.reshape(len(profile), len(PAIR_SETS) * len(AGREEMENT)), pooled.summary])


def idle_fields(sample: PairSample, matches: Flags, by_others: Floats) -> Flags:
    """The fields in which matches agree no more than random pairs do, and which keep few other pairs apart."""
    idle = np.zeros(sample.fields.shape[1], np.bool_)
    if matches.sum() < _LEAST_MATCHES or len(sample.random) < _LEAST_MATCHES:
        return idle
    chosen, kept_apart = sample.fields[matches], (by_others[~matches] > 0).sum(axis=0)
    for field in np.flatnonzero(kept_apart < matches.sum()):
        present = F.both if sample.random[:, field, F.both].any() else F.active
        matched, random = (
            pairs[pairs[:, field, present] > 0, field][:, _AGREEMENT[_ALIKE]] / 255 for pairs in (chosen, sample.random)
        )
        if min(len(matched), len(random)) >= _LEAST_MATCHES:
            error = random.std(axis=0) * np.sqrt(1 / len(matched) + 1 / len(random))
            idle[field] = (matched.mean(axis=0) - random.mean(axis=0) < _LEAST_LIFT + 2.5 * error).all()
    return idle


@kernel
def _add_up(fields: NDArray, weights: Floats, chosen: NDArray, sums: NDArray) -> None:
    """By field, the weighted sums of the chosen features and then of the weights. Pairs with two values count most."""
    for pair in range(len(fields)):
        for field in range(fields.shape[1]):
            weight = weights[pair, field] * (fields[pair, field, F.both] + 0.01 * fields[pair, field, F.active]) / 255
            if weight > 1e-6:
                for number in range(len(chosen)):
                    sums[field, number] += weight * fields[pair, field, chosen[number]] / 255
                sums[field, len(chosen)] += weight


@kernel
def _leads(ends: Ints, logits: Floats, best: Floats, leads: Floats) -> None:
    """How far each pair is ahead of its seed's best other pair, at the end where it is further ahead."""
    for pair in range(len(ends)):
        for seed in ends[pair]:
            for column in range(logits.shape[1] * (seed >= 0)):
                first, logit = best[seed, 0, column], logits[pair, column]
                best[seed, 0, column], best[seed, 1, column] = max(first, logit), max(best[seed, 1, column], min(first, logit))
    for pair in range(len(ends)):
        for column in range(logits.shape[1]):
            logit, lead = logits[pair, column], -np.inf
            for seed in ends[pair]:
                if seed >= 0:
                    lead = max(lead, logit - best[seed, int(logit == best[seed, 0, column]), column])
            leads[pair, column] = lead

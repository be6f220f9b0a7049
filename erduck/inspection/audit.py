"""An audit: a stratified random sample of pairs, whose labels give unbiased estimates of precision and recall."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.arrays import offsets_of
from erduck.errors import ErduckError
from erduck.inspection.contenders import contenders
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pairs import Labels, Pairs, Scored, best_of_each, concatenate, lower_first, pair_keys
from erduck.pipeline import find_entities, find_links
from erduck.pipeline.copies import Members
from erduck.pipeline.doubt import Range
from erduck.profiles import Task
from erduck.runtime import notify

_SURE_SCORES, _ENTITY_SIZES = (0.9, 0.99), (3, 11)  # cut the matches into strata: between two tables, and within one
_MISSED_SCORES = (0.003, 0.03, 0.2)  # cut the pairs left apart; those below the first are taken as non-matches
_MATCH_STRATA, _STRATA = 3, 6
_MATCH_SHARE = 0.6  # of the sample
_DRAWS = 4000


class _Blocks(NamedTuple):
    """A block is all the pairs of rows between two groups, or within one. A group is an entity, or a linked row."""

    groups: Scored
    stratum: NDArray[np.intp]
    pairs: NDArray[np.int64]


class Strata:
    """A result's matches, and the pairs that it left apart although they are candidates."""

    def __init__(self, task: Task, matcher: Matcher, options: Options, labels: Labels | None) -> None:
        self._task, self._matcher = task, matcher
        if task.within:
            entity = (find_entities(task, matcher, options, labels).entity_id - 1).astype(np.int32)
            self._group_of = entity, entity
            repeated = np.flatnonzero(np.bincount(entity) > 1).astype(np.int32)
            self._matched = Scored(repeated, repeated, np.ones(len(repeated), np.float32))
        else:
            a, b = (np.arange(len(records), dtype=np.int32) for records in (task.a_records, task.b_records))
            self._group_of, self._matched = (a, b), find_links(task, matcher, options, labels)
        self._members = [Members.of(groups, len(groups)) for groups in self._group_of]
        self.matches = int(self._pair_counts(self._matched).sum())

    def sample(self, count: int) -> Pairs:
        """A stratum's pairs are equally likely to be drawn. They come shuffled, so any first part is a sample too."""
        blocks, random, drawn = self._blocks, np.random.default_rng(0), [np.empty((2, 0), np.int64)]
        for stratum, quota in enumerate(self._quotas(count)):
            own = np.flatnonzero(blocks.stratum == stratum)
            starts = offsets_of(blocks.pairs[own])
            places = random.choice(starts[-1], quota, replace=False)
            block = np.searchsorted(starts, places, "right") - 1
            drawn.append(np.stack([own[block], places - starts[block]]))
        block, place = random.permutation(np.hstack(drawn), axis=1)
        a, b, _ = blocks.groups.take(block)
        x, y = np.divmod(place, self._members[1].size[b])
        if self._task.within:  # the nth pair of a triangle
            later = ((1 + np.sqrt(1 + 8 * place)) // 2).astype(np.int64)
            x, y = np.where(a == b, place - later * (later - 1) // 2, x), np.where(a == b, later, y)
        pairs = Pairs(self._members[0].nth(a, x), self._members[1].nth(b, y))
        return lower_first(*pairs) if self._task.within else pairs

    def ranges(self, audit: Labels) -> tuple[Range, Range]:
        """Precision and recall, with 95% intervals from a Beta distribution for each stratum."""
        blocks, sizes = self._blocks, self._sizes
        keys, wanted = pair_keys(*blocks.groups.pairs), pair_keys(*self._groups(Pairs(audit.a, audit.b)))
        order = np.argsort(keys)
        block = order[np.searchsorted(keys[order], wanted).clip(max=len(keys) - 1)]
        is_known = keys[block] == wanted
        asked, true = (np.bincount(blocks.stratum[block], is_known * own, _STRATA) for own in (1, audit.is_match))
        if not asked[:_MATCH_STRATA].any():
            raise ErduckError(
                "The audit has no answer on any match of this result. Draw it with er_review(…, purpose := 'audit') "
                "and the same tables and options."
            )
        if not is_known.all():
            notify(f"skipped {(~is_known).sum():,} audited pairs, which this result's audit could not have drawn")
        expected = np.bincount(blocks.stratum, blocks.groups.score * blocks.pairs, _STRATA) / np.maximum(sizes, 1)
        prior = np.where(np.arange(_STRATA) < _MATCH_STRATA, 0.5, expected.clip(0.1, 0.5))
        chances = np.random.default_rng(0).beta(true + prior, asked - true + 1 - prior, (_DRAWS, _STRATA))
        chances = np.vstack([chances, np.where(asked > 0, true / np.maximum(asked, 1), expected)])
        matches = true + np.maximum(sizes - asked, 0) * chances
        right = matches[:, :_MATCH_STRATA].sum(axis=1)
        return _range(right / self.matches), _range(right / np.maximum(matches.sum(axis=1), 1e-9))

    @cached_property
    def _blocks(self) -> _Blocks:
        matched, found = self._matched, contenders(self._task, self._matcher)
        found = best_of_each(Scored(*self._groups(found.pairs), found.score).take(found.score >= _MISSED_SCORES[0]))
        if self._task.within:
            missed, bands = found.take(found.a != found.b), np.digitize(self._members[0].size[matched.a], _ENTITY_SIZES)
        else:
            missed = found.take(~np.isin(pair_keys(*found.pairs), pair_keys(*matched.pairs)))
            bands = np.digitize(matched.score, _SURE_SCORES)
        groups = concatenate(matched, missed)
        stratum = np.append(bands, _MATCH_STRATA + np.digitize(missed.score, _MISSED_SCORES[1:]))
        return _Blocks(groups, stratum, self._pair_counts(groups))

    @cached_property
    def _sizes(self) -> NDArray[np.int64]:
        return np.bincount(self._blocks.stratum, self._blocks.pairs, _STRATA).astype(np.int64)

    def _groups(self, rows: Pairs) -> Pairs:
        groups = Pairs(self._group_of[0][rows.a], self._group_of[1][rows.b])
        return lower_first(*groups) if self._task.within else groups

    def _pair_counts(self, groups: Scored) -> NDArray[np.int64]:
        x, y = self._members[0].size[groups.a].astype(np.int64), self._members[1].size[groups.b]
        return np.where((groups.a == groups.b) & self._task.within, x * (x - 1) // 2, x * y)

    def _quotas(self, count: int) -> NDArray[np.int64]:
        """By the root of each stratum's size, so that the small and doubtful ones are not passed over."""
        sizes, quotas = self._sizes, np.zeros(_STRATA, np.int64)
        halves = np.split(np.sqrt(sizes), [_MATCH_STRATA])
        shares = np.concatenate(
            [
                share * half / (half.sum() or 1)
                for half, share in zip(halves, (_MATCH_SHARE, 1 - _MATCH_SHARE), strict=True)
            ]
        )
        while (left := min(count, sizes.sum()) - quotas.sum()) > 0:
            stratum = np.argmax((quotas < sizes) * shares / (quotas + 0.25))
            quotas[stratum] = min(quotas[stratum] + 1 + left // 50, sizes[stratum])
        return quotas


def _range(shares: NDArray) -> Range:
    """The last share is the estimate itself, and the others are draws."""
    low, high = np.quantile(shares[:-1], [0.025, 0.975])
    return Range(float(min(low, shares[-1])), float(shares[-1]), float(max(high, shares[-1])))

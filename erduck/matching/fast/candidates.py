"""The fast matcher's candidate pairs: neighbours from both sides, by the whole record and by single fields."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from erduck.filtering.index import Index, Search, Tokens, build_index
from erduck.filtering.search import search
from erduck.matching.fast.tokens import Scheme, tokenise
from erduck.options import Options
from erduck.pairs import Scored, best_of_each, concatenate, lower_first
from erduck.profiles.records import Records
from erduck.runtime import in_chunks
from erduck.tables import Floats

# A task's records share these postings. The least per record keeps time linear, and the most is a nearly exact search.
_POSTINGS, _LEAST_BUDGET, _MOST_BUDGET = 60_000_000, 80, 2_000
_POSTINGS_PER_TOKEN, _LEAST_TOKENS = 8, 26
_POSTINGS_PER_VIEW, _MOST_VIEWS = 500, 3
_FEW_RECORDS = 1_000
_MOST_NEIGHBOURS = 24  # where all of them are close
_CLOSE, _LEAST, _LEAST_IN_ONE_FIELD = 0.35, 0.02, 0.4
_SKETCH_POWER = (80, 300, 1_000), (8, 4, 0)  # by budget. With a large one, the trigrams are tokens themselves


class View(NamedTuple):
    """One way to look records up: by the whole record, or by one field."""

    scheme: Scheme
    settings: Search

    def postings(self, records: Records, indexed: range) -> Index:
        def posted(start: int, stop: int) -> Tokens:
            part = tokenise(records, self.scheme, indexed.start + start, indexed.start + stop)
            return part._replace(ids=part.ids.copy(), weights=np.empty(0, np.float32))

        return build_index(*in_chunks(posted, len(indexed), 4096))

    def neighbours(self, index: Index, records: Records, queries: range) -> Scored:
        """Each side is numbered from 0."""

        def asked(start: int, stop: int) -> Tokens:
            return tokenise(records, self.scheme, queries.start + start, queries.start + stop)

        return search(index, asked, len(queries), self.settings)


def find_candidates(records: Records, queries: range, indexed: range, worth: Floats, options: Options) -> Scored:
    """Each pair once, in order, with its similarity by tokens. Pairs are positions in `cells`, the lower first."""
    parts = []
    for view in plan_views(queries, indexed, worth, options):
        a, b, similarity = view.neighbours(view.postings(records, indexed), records, queries)
        parts.append(Scored(*lower_first(a + np.int32(queries.start), b + np.int32(indexed.start)), similarity))
    found = best_of_each(concatenate(*parts))
    return found.take(records.groups[found.a] == records.groups[found.b]) if options.exact else found  # hashes collide


def stored_views(count: int, worth: Floats, options: Options) -> list[View]:
    """For queries to come, whose neighbours must not depend on each other."""
    return [
        View(scheme._replace(least_count=0), settings._replace(reverse=0))
        for scheme, settings in plan_views(range(count), range(count, 2 * count), worth, options)
    ]


def budget_for(records: int, options: Options) -> int:
    return options.budget or int(np.clip(_POSTINGS // (records + 1), _LEAST_BUDGET, _MOST_BUDGET))


def plan_views(queries: range, indexed: range, worth: Floats, options: Options) -> list[View]:
    """`worth` says how well each field tells records apart. The best ones are also searched alone."""
    count = max(queries.stop, indexed.stop)
    budget = budget_for(count, options)
    within, k = queries == indexed, options.k or int(np.clip(np.sqrt(budget) / 3, 3, 8))
    # The more queries there are per indexed record, the fewer neighbours each of them needs.
    forward = options.k or int(np.clip(round(k * max(len(indexed), _FEW_RECORDS) / (len(queries) + 1)), 2, k))
    widest = options.k or (_MOST_NEIGHBOURS if within else k)
    # Among few postings, a token that several records have is a poor sign: most often of a household, not of a match.
    discount = 0.5 * min(_LEAST_BUDGET / budget, 1) ** 2
    metric, reverse, power = options.metric or "cosine", k * (not within), round(np.interp(budget, *_SKETCH_POWER))
    # The sketches scale every similarity down, and can lift a pair that shares few tokens above the others.
    close, least = _CLOSE * 0.82**power, _LEAST * 0.85**power
    settings = Search(widest, metric, budget, within, forward, close, least, discount, reverse, power, power / 80)

    allowance = max(_LEAST_TOKENS, min(budget, _MOST_BUDGET) // _POSTINGS_PER_TOKEN)
    keys = 7 if allowance < 60 else 10

    def scheme(fields: NDArray) -> Scheme:
        return Scheme(allowance, budget, keys, options.q or 3, fields.astype(np.int32), count, 2, power > 0)

    best_first = np.argsort(-worth, kind="stable")
    alone = [field for field in best_first[: min(budget // _POSTINGS_PER_VIEW, _MOST_VIEWS)] if worth[field] > 0]
    narrow = settings._replace(k=2, always=2, budget=budget // 4, least=_LEAST_IN_ONE_FIELD, reverse=0 if within else 2)
    return [View(scheme(best_first), settings)] + [
        View(scheme(np.array([field])), narrow) for field in alone if len(worth) > 1
    ]

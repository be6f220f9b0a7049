"""The fast matcher's candidate pairs: neighbours from both sides, by the whole record and by single fields."""

import numpy as np
from numpy.typing import NDArray

from erduck.clustering.graph import concatenate, distinct, lower_first
from erduck.filtering.index import Search, Tokens, build_index, search
from erduck.filtering.tokens import Scheme, tokenise
from erduck.options import Options
from erduck.profiles.records import Records
from erduck.runtime import in_chunks
from erduck.tables import Floats, Scored

# A task's records share these postings. The least per record keeps time linear, and the most is a nearly exact search.
_POSTINGS, _LEAST_BUDGET, _MOST_BUDGET = 60_000_000, 80, 2_000
_POSTINGS_PER_TOKEN, _LEAST_TOKENS = 8, 26
_POSTINGS_PER_VIEW, _MOST_VIEWS = 500, 3
_FEW_RECORDS = 1_000
_MOST_NEIGHBOURS = 24  # where all of them are close
_CLOSE, _LEAST, _LEAST_IN_ONE_FIELD = 0.35, 0.02, 0.4


def find_candidates(records: Records, queries: range, indexed: range, worth: Floats, options: Options) -> Scored:
    """Each pair once, in order, with its similarity by tokens. Pairs are positions in `cells`, the lower first.

    `worth` says how well each field tells records apart. The best ones are also searched alone.
    """
    budget = options.budget or int(np.clip(_POSTINGS // (len(records.cells) + 1), _LEAST_BUDGET, _MOST_BUDGET))
    within, k = queries == indexed, options.k or int(np.clip(np.sqrt(budget) / 3, 3, 8))
    # The more queries there are per indexed record, the fewer neighbours each of them needs.
    forward = options.k or int(np.clip(round(k * max(len(indexed), _FEW_RECORDS) / (len(queries) + 1)), 2, k))
    widest = options.k or (_MOST_NEIGHBOURS if within else k)
    # Among few postings, a token that several records have is a poor sign: most often of a household, not of a match.
    discount = 0.5 * min(_LEAST_BUDGET / budget, 1) ** 2
    settings = Search(
        widest, options.metric or "cosine", budget, within, forward, _CLOSE, _LEAST, discount, k * (not within)
    )

    def by(fields: NDArray, settings: Search) -> Scored:
        allowance = max(_LEAST_TOKENS, min(budget, _MOST_BUDGET) // _POSTINGS_PER_TOKEN)
        scheme = Scheme(allowance, budget, 7 if allowance < 60 else 10, options.q or 3, fields.astype(np.int32))

        def posted(start: int, stop: int) -> Tokens:
            part = tokenise(records, scheme, indexed.start + start, indexed.start + stop)
            return part._replace(ids=part.ids.copy(), weights=np.empty(0, np.float32))

        def asked(start: int, stop: int) -> Tokens:
            return tokenise(records, scheme, queries.start + start, queries.start + stop)

        found = search(build_index(*in_chunks(posted, len(indexed), 4096)), asked, len(queries), settings)
        return Scored(*lower_first(found.a + np.int32(queries.start), found.b + np.int32(indexed.start)), found.score)

    best_first = np.argsort(-worth, kind="stable")
    alone = [field for field in best_first[: min(budget // _POSTINGS_PER_VIEW, _MOST_VIEWS)] if worth[field] > 0]
    narrow = settings._replace(k=2, always=2, budget=budget // 4, least=_LEAST_IN_ONE_FIELD, reverse=0 if within else 2)
    views = [by(np.array([field]), narrow) for field in alone if len(worth) > 1]
    found = distinct(concatenate(by(best_first, settings), *views))
    return found.take(records.groups[found.a] == records.groups[found.b]) if options.exact else found  # hashes collide

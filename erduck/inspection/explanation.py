"""Why a pair has its score, and which columns counted."""

from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from erduck.arrays import take, text_array
from erduck.errors import ErduckError
from erduck.indexes.lookup import LookUp
from erduck.inspection.values import field_values
from erduck.matching.protocol import Explanation, Matcher
from erduck.options import FAST_MATCHERS, Options
from erduck.pairs import Labels, Pairs, pair_keys, pairs_of
from erduck.pipeline import fit
from erduck.pipeline.labels import labelled_as
from erduck.pipeline.rules import row_pairs, settling_rule
from erduck.pipeline.saved import SavedModel
from erduck.pipeline.scores import comparable_records, score_rows
from erduck.profiles import Task
from erduck.profiles.task import Rule
from erduck.runtime import stage
from erduck.tables import Floats, Ints, Table

MOST_TERMS = 50_000_000
# What moves a score besides the fields. The last three settle it, as a rule does, so their effect is infinite.
_OTHER_TERMS = ("(baseline)", "(rivals)", "(learned)", "(label)", "(no evidence)", "(exact)")


class Terms(NamedTuple):
    """A row per pair and term. A pair's effects add up to the log-odds of its score."""

    a: Ints
    b: Ints
    field: pa.Array
    a_value: pa.Array
    b_value: pa.Array
    similarity: Floats
    effect: Floats
    score: Floats


class ColumnUse(NamedTuple):
    """A field that was compared, or a column that was not."""

    field: str | None
    a_column: str | None
    b_column: str | None
    kind: str | None = None
    weight: float | None = None
    ignored: str | None = None


def explain(a: Table, b: Table | None, pairs: Pairs, options: Options, labels: Labels | None = None) -> Terms:
    if options.matcher not in FAST_MATCHERS and not SavedModel.named(options.matcher):
        raise ErduckError(
            f"Only the fast matcher's scores can be split by column; '{options.matcher}' judges a pair as a whole. "
            "Leave matcher := out."
        )
    return _terms(a, b, *fit(a, b, options, labels, may_reuse=True), pairs, labels)


def explain_look_up(search: LookUp, pairs: Pairs) -> tuple[Terms, pa.Array]:
    """For pairs of a query's row and a stored one. Returns also each term's stored id."""
    rows, places = np.unique(pairs.b, return_inverse=True)
    stored, own = search.index.table(rows), pairs_of(np.sort(pair_keys(pairs.a, places)))
    task = search.task_with(stored)
    records = np.full(task.b_count + 1, -1, np.int32)
    records[task.b_records] = search.batch.records_of(rows)
    terms = _terms(search.batch.table, stored, task, cast(Matcher, _LookedUp(search, records)), own, None)
    return terms, take(stored.ids, terms.b)


class _LookedUp:
    """As much of a matcher as explaining needs. `records` are the index's own numbers for the task's second side."""

    def __init__(self, search: LookUp, records: Ints) -> None:
        self._search, self._records, self.explainer = search, records, self

    def score(self, pairs: Pairs) -> Floats:
        return self._search.score(Pairs(pairs.a, self._records[pairs.b]))

    def explain(self, pairs: Pairs) -> Explanation:
        return self._search.explain(Pairs(pairs.a, self._records[pairs.b]))


def _terms(a: Table, b: Table | None, task: Task, matcher: Matcher, pairs: Pairs, labels: Labels | None) -> Terms:
    stage("explaining")
    names = [*(field.name for field in task.fields), *_OTHER_TERMS, *(f"({rule.option})" for rule in task.rules)]
    if len(pairs.a) * len(names) > MOST_TERMS:
        raise ErduckError(
            f"Explaining {len(pairs.a):,} pairs over {len(task.fields):,} columns would take more than "
            f"{MOST_TERMS:,} rows. Pass fewer pairs at a time."
        )
    similarity, effect = _effects(task, matcher, pairs, labels)
    pair, term = np.nonzero(~np.isnan(effect))
    rows, unvalued = row_pairs(task, *pairs), [pa.nulls(len(pairs.a), pa.large_string())] * len(_OTHER_TERMS)
    a_values = [field_values(a, field.a_columns, pairs.a) for field in task.fields]
    b_values = [field_values(a if b is None else b, field.b_columns, pairs.b) for field in task.fields]
    a_value, b_value = (
        take(
            pa.concat_arrays([*values, *unvalued, *(_rule_values(rule, own) for rule in task.rules)]),
            term * len(own) + pair,
        )
        for values, own in ((a_values, rows.a), (b_values, rows.b))
    )
    score = score_rows(task, matcher, pairs, labels)[pair]
    field = take(text_array(names), term)
    return Terms(
        pairs.a[pair], pairs.b[pair], field, a_value, b_value, similarity[pair, term], effect[pair, term], score
    )


def _rule_values(rule: Rule, rows: Ints) -> pa.Array:
    return take(rule.values, np.where(rule.codes[rows] < len(rule.values), rule.codes[rows], -1))


def _effects(task: Task, matcher: Matcher, pairs: Pairs, labels: Labels | None) -> tuple[Floats, Floats]:
    """Similarities and effects, pair by term. The effect is NaN where a term does not apply."""
    count = len(task.fields)
    similarity, effect = np.full((2, len(pairs.a), count + len(_OTHER_TERMS) + len(task.rules)), np.nan, np.float32)
    baseline, rivals, learned, label, no_evidence, exact = effect[:, count : count + len(_OTHER_TERMS)].T
    comparable, records = comparable_records(task, pairs)
    effect[:, :count] = 0
    if comparable.any():
        assert matcher.explainer
        found = matcher.explainer.explain(records)
        similarity[comparable, :count], effect[comparable, :count] = found.similarity, found.effect
        baseline[comparable], rivals[comparable] = found.baseline, found.competitors
        learned[comparable] = np.nan if found.learned is None else found.learned
    if labels is not None:
        label[labelled_as(True, pairs, labels, task.within)] = np.inf
        label[labelled_as(False, pairs, labels, task.within)] = -np.inf
    settling = np.where(np.isnan(label), settling_rule(task, pairs), -1)
    for number, rule in enumerate(task.rules):
        effect[settling == number, number - len(task.rules)] = np.inf if rule.joins else -np.inf
    barred = ~comparable & np.isnan(label) & (settling < 0)
    is_empty = (task.a_records[pairs.a] < 0) | (task.b_records[pairs.b] < 0)
    no_evidence[barred & is_empty] = exact[barred & ~is_empty] = -np.inf
    return similarity, effect


def column_uses(task: Task, matcher: Matcher) -> list[ColumnUse]:
    """The fields, the weightiest first, then the ignored columns. Only the fast matcher has weights."""
    weights = matcher.explainer.field_weights().tolist() if matcher.explainer else [None] * len(task.fields)
    uses = [
        ColumnUse(
            field.name, ", ".join(field.a_columns) or None, ", ".join(field.b_columns) or None, field.kind, weight
        )
        for field, weight in zip(task.fields, weights, strict=True)
    ]
    uses.sort(key=lambda use: -(use.weight or 0))
    for side, column, reason in task.ignored:
        a_column, b_column = (column if task.within or side == own else None for own in "ab")
        uses.append(ColumnUse(None, a_column, b_column, ignored=reason))
    return uses

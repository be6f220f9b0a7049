"""What the user's rules settle: pairs that cannot match, rows that must, and labels that contradict them."""

import numpy as np

from erduck.clustering.constraints import Clusters, Constraint
from erduck.errors import ErduckError
from erduck.pairs import Labels, Pairs
from erduck.pipeline.copies import marked
from erduck.profiles import Task
from erduck.profiles.preparation import distinct_rows
from erduck.profiles.task import Rule
from erduck.tables import Flags, Ints, Table


class Contradiction(Exception):
    """Its arguments are a label's position, the rule, and whether the label's own two rows break it."""


def row_pairs(task: Task, a: Ints, b: Ints) -> Pairs:
    """With b's rows numbered after a's, as the rules have them."""
    return Pairs(a, b if task.within else b + np.int32(len(task.a_records)))


def settling_rule(task: Task, pairs: Pairs) -> Ints:
    """For each pair of rows, the position in `task.rules` of the rule that settles it, or -1. A refusal goes first."""
    pairs, settled = row_pairs(task, *pairs), np.full(len(pairs.a), -1, np.int32)
    for number, rule in sorted(enumerate(task.rules), key=lambda entry: (entry[1].joins, entry[0]), reverse=True):
        if rule.keys:
            has_both = (rule.keys.cleaned[pairs.a] >= 0) & (rule.keys.cleaned[pairs.b] >= 0)
            settled[has_both & (rule.keys.are_equal(pairs) != (rule.option == "agree"))] = number
        elif rule.joins:
            settled[(rule.codes[pairs.a] == rule.codes[pairs.b]) & (rule.codes[pairs.a] >= 0)] = number
        else:
            settled[_constraint(rule).broken_by(pairs) & (pairs.a != pairs.b)] = number
    return settled


def ruled_as(is_match: bool, task: Task, pairs: Pairs) -> Flags:
    return np.array([*(rule.joins == is_match for rule in task.rules), False])[settling_rule(task, pairs)]


def alike_under_rules(task: Task) -> Ints:
    """Equal numbers for the rows that no rule tells apart."""
    count = len(task.rules[0].codes)
    own = [
        np.where(rule.codes < 0, -1, np.arange(count, dtype=np.int32)) if rule.limit < 0 else rule.codes
        for rule in task.rules
    ]
    return distinct_rows([codes.astype(np.int32, copy=False) for codes in own], count)


def joining_codes(task: Task, labels: Labels) -> list[Ints]:
    """For each rule that joins rows, a code by row. A label speaks for its rows where `columns :=` would."""
    labelled = marked(len(task.rules[0].codes), *row_pairs(task, labels.a, labels.b))
    return [
        np.where(labelled & (rule.option == "columns"), np.int32(-1), rule.codes) for rule in task.rules if rule.joins
    ]


def settled_clusters(task: Task, labels: Labels) -> Clusters:
    """The rows as the labels and then the rules join them. Further joins go on keeping the rules."""
    forbidding, joining = ([rule for rule in task.rules if rule.joins == joins] for joins in (False, True))
    clusters = Clusters(len(task.rules[0].codes), [*map(_constraint, forbidding)])
    pairs, matches = row_pairs(task, labels.a, labels.b), np.flatnonzero(labels.is_match)
    refusals = clusters.join(pairs.take(matches))
    for label, number in zip(matches[refusals >= 0], refusals[refusals >= 0], strict=True):
        raise Contradiction(int(label), forbidding[number], _constraint(forbidding[number]).broken_by(pairs)[label])
    for rule, codes in zip(joining, joining_codes(task, labels), strict=True):
        clusters.join_equal(codes)
        for label in np.flatnonzero(~labels.is_match & (clusters.leader[pairs.a] == clusters.leader[pairs.b])):
            raise Contradiction(int(label), rule, codes[pairs.a[label]] == codes[pairs.b[label]] >= 0)
    return clusters


def check_labels(task: Task, labels: Labels | None, tables: list[Table]) -> None:
    if labels is None or not task.rules:
        return
    try:
        settled_clusters(task, labels)
    except Contradiction as found:
        label, rule, is_direct = found.args
        a, b = (
            row if table.ids is None else table.ids[row].as_py()
            for table, row in ((tables[0], int(labels.a[label])), (tables[-1], int(labels.b[label])))
        )
        raise ErduckError(
            f"The label that '{a}' {'matches' if labels.is_match[label] else 'does not match'} '{b}' contradicts the "
            f"rule {rule.option} := on '{rule.column}'{'' if is_direct else ', through a chain of matches'}. "
            "Correct the label or the rows, or remove the rule."
        ) from None


def _constraint(rule: Rule) -> Constraint:
    assert rule.points is not None
    return Constraint(rule.points, rule.limit)

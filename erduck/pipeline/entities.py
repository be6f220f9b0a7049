"""From a matcher's scores to an entity for each input row: the paper's steps 7 and 8, within one table."""

import numpy as np

from erduck.clustering.constraints import Clusters
from erduck.clustering.entities import Entities, EntityMethod, best_inside, group, numbered
from erduck.clustering.graph import components
from erduck.errors import ErduckError
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pairs import Labels, Pairs, Scored, best_first, concatenate, lower_first
from erduck.pipeline.copies import Units, expand, marked
from erduck.pipeline.identity import Previous, favour_previous
from erduck.pipeline.labels import contradicted
from erduck.pipeline.rules import alike_under_rules, joining_codes, ruled_as, settled_clusters
from erduck.profiles import Task
from erduck.profiles.preparation import distinct_rows
from erduck.runtime import stage
from erduck.tables import Flags, Floats, Ints

_MANY_LABELLED_COPIES = "Labels or rules set too many copies of a row apart. Compare the columns that differ too."


def entity_method(options: Options) -> EntityMethod:
    if options.clustering == "umc" or options.clustering == "ec":
        raise ErduckError(
            f"clustering := '{options.clustering}' is for linking two tables. "
            "To deduplicate, use 'average' or 'components'."
        )
    return options.clustering or "average"


def find_entities(
    task: Task, matcher: Matcher, options: Options, labels: Labels | None = None, previous: Previous | None = None
) -> Entities:
    edges, copy_score = matcher.candidates(), copy_scores(task, matcher)
    stage("clustering")
    # A record too vague to match its own copies matches nothing else either. The extra flag serves record -1.
    vague = np.append(copy_score < options.threshold, True)
    records = np.where(vague[task.a_records], np.int32(-1), task.a_records)
    settled = settled_clusters(task, labels or Labels.none()) if task.rules else None
    kinds = None if settled is None else distinct_rows([alike_under_rules(task), _told_together(settled)], len(records))
    units = Units.of(records, _told_apart(records, labels), kinds)
    edges = _between_units(edges, copy_score, units)
    rules = None if labels is None else _on_units(labels, units)
    if settled is not None:
        edges, rules = _under_rules(task, settled, units, edges, rules or Labels.none())
    weighed = edges if previous is None else favour_previous(edges, units, previous, options.inertia)

    first = group(len(units.record), weighed, entity_method(options), options.threshold, matcher.reach, rules)
    if settled is not None:
        first = _keeping_rules(settled, units, first, weighed.take(weighed.score >= np.float32(options.threshold)))

    score = best_inside(first, edges)
    repeated = np.bincount(units.of_row) > 1
    score[repeated] = np.fmax(score[repeated], copy_score[units.record[repeated]])
    score = score[units.of_row]
    if labels is not None:
        known = labels.is_match & (labels.a != labels.b)
        score[labels.a[known]] = score[labels.b[known]] = 1
    for codes in joining_codes(task, labels or Labels.none()) if task.rules else ():
        together = distinct_rows([codes, first[units.of_row]], len(codes))
        score[(codes >= 0) & (np.bincount(together)[together] > 1)] = 1
    return Entities(numbered(first)[units.of_row], score)


def copy_scores(task: Task, matcher: Matcher) -> Floats:
    """The score of two copies of each record, or NaN for a record that occurs once."""
    copies = np.bincount(task.a_records[task.a_records >= 0], minlength=task.a_count)
    repeated = np.flatnonzero(copies > 1).astype(np.int32)
    scores = np.full(task.a_count, np.nan, np.float32)
    if len(repeated):
        scores[repeated] = matcher.score(Pairs(repeated, repeated))
    return scores


def _told_together(settled: Clusters) -> Ints:
    """Each row's leader, or -1 for a row that no label or rule joins to another."""
    return np.where(np.bincount(settled.leader)[settled.leader] > 1, settled.leader, np.int32(-1))


def _under_rules(task: Task, settled: Clusters, units: Units, edges: Scored, labels: Labels) -> tuple[Scored, Labels]:
    """The edges with 0 for those that a rule forbids, and the labels with the matches that rules add."""
    rows = units.rows().nth(np.arange(len(units.record), dtype=np.int32))
    forbidden = ruled_as(False, task, Pairs(rows[edges.a], rows[edges.b]))
    joined = np.flatnonzero(_told_together(settled) >= 0)
    matches = Labels(units.of_row[joined], units.of_row[settled.leader[joined]], np.ones(len(joined), np.bool_))
    edges = edges._replace(score=np.where(forbidden, np.float32(0), edges.score))
    return edges, Labels._make(map(np.append, labels, matches))


def _keeping_rules(settled: Clusters, units: Units, first: Ints, matches: Scored) -> Ints:
    """Build each cluster again from its best match down, leaving out any that would break a rule through a chain."""
    rows = units.rows().nth(np.arange(len(first), dtype=np.int32))
    settled.join(Pairs(np.arange(len(units.of_row), dtype=np.int32), rows[units.of_row]))
    matches = best_first(matches.take(first[matches.a] == first[matches.b]))
    settled.join(Pairs(rows[matches.a], rows[matches.b]))
    return components(len(first), np.arange(len(first), dtype=np.int32), units.of_row[settled.leader[rows]])


def _on_units(labels: Labels, units: Units) -> Labels:
    return Labels(units.of_row[labels.a], units.of_row[labels.b], labels.is_match)


def _told_apart(records: Ints, labels: Labels | None) -> Flags:
    """A label speaks for a row's copies too, unless the labels would then contradict each other."""
    nobody = np.zeros(len(records), np.bool_)
    if labels is None:
        return nobody
    shared = _on_units(labels, Units.of(records, apart=nobody))
    broken, first = contradicted(shared)
    troubled = marked(len(first), first[shared.a[broken]])[first]
    return marked(len(records), labels.a[troubled[shared.a]], labels.b[troubled[shared.b]])


def _between_units(edges: Scored, copy_score: Floats, units: Units) -> Scored:
    if np.array_equal(units.record, np.arange(len(copy_score))):
        return edges
    members = units.by_record(len(copy_score))
    divided = np.flatnonzero(members.size > 1).astype(np.int32)
    among_copies = expand(Scored(divided, divided, copy_score[divided]), members, members, _MANY_LABELLED_COPIES)
    edges = expand(edges, members, members, _MANY_LABELLED_COPIES)
    edges = Scored(*lower_first(edges.a, edges.b), edges.score)
    return concatenate(edges, among_copies.take(among_copies.a < among_copies.b))

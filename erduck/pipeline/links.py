"""From a matcher's scores to links between input rows: the paper's steps 7 and 8, for any relation."""

from collections.abc import Sequence

import numpy as np

from erduck.arrays import spread
from erduck.clustering.entities import group
from erduck.clustering.graph import best_edges
from erduck.clustering.links import LinkMethod, pair_off
from erduck.errors import ErduckError
from erduck.matching.protocol import Matcher
from erduck.options import Options, Relation
from erduck.pairs import Labels, Pairs, Scored, best_first, best_of_each, concatenate, in_order
from erduck.pipeline.copies import Members, Units, expand, marked
from erduck.pipeline.labels import labelled_as
from erduck.pipeline.rules import alike_under_rules, joining_codes, row_pairs, ruled_as, settled_clusters
from erduck.profiles import Task
from erduck.profiles.preparation import distinct_rows
from erduck.runtime import stage
from erduck.tables import Ints

_MANY_COPIES = "Remove the repeated rows from one table, or pass relation := 'one_to_one' or 'many_to_one'."
_MANY_LABELLED_COPIES = "Labels or rules set too many copies of a row apart. Compare the columns that differ too."


def link_method(options: Options) -> LinkMethod:
    if options.clustering == "average" or options.clustering == "components":
        raise ErduckError(
            f"clustering := '{options.clustering}' is for deduplication. To link two tables, use 'umc' or 'ec'."
        )
    return options.clustering or "umc"


def find_links(task: Task, matcher: Matcher, options: Options, labels: Labels | None = None) -> Scored:
    candidates, relation = matcher.candidates(), matcher.relation()
    stage("clustering")
    edges = candidates.take(candidates.score >= options.threshold)
    if labels is not None or task.rules:
        return _choose_as_told(task, edges, relation, options, labels or Labels.none())
    a_rows, b_rows = Members.of(task.a_records, task.a_count), Members.of(task.b_records, task.b_count)
    return in_order(_choose(edges, relation, link_method(options), a_rows, b_rows))


def _choose(edges: Scored, relation: Relation, method: LinkMethod, a_rows: Members, b_rows: Members) -> Scored:
    """The links between rows that the relation allows, from edges between sets of identical rows."""
    if relation == "one_to_one":
        chosen, amount, a_taken, b_taken = pair_off(edges, method, a_rows.size, b_rows.size)
        edge, copy = spread(amount)
        chosen = chosen.take(edge)
        a, b = a_rows.nth(chosen.a, a_taken[edge] + copy), b_rows.nth(chosen.b, b_taken[edge] + copy)
        return Scored(a, b, chosen.score)
    if relation == "many_to_one":
        edges, b_rows = edges.take(best_edges(edges.a, edges.b, edges.score)), b_rows.first_only()
    elif relation == "one_to_many":
        edges, a_rows = edges.take(best_edges(edges.b, edges.a, edges.score)), a_rows.first_only()
    return expand(edges, a_rows, b_rows, _MANY_COPIES)


def _choose_as_told(task: Task, edges: Scored, relation: Relation, options: Options, labels: Labels) -> Scored:
    """The links that labels and rules demand come first, and then the best that they allow."""
    a_count, method = len(task.a_records), link_method(options)
    known = Scored(labels.a, labels.b, np.ones(len(labels.a), np.float32)).take(labels.is_match)
    settled = None
    kinds: Sequence[Ints | None] = [None, None]
    if task.rules:
        settled, kinds = settled_clusters(task, labels), np.split(alike_under_rules(task), [a_count])
        allowed = "many_to_many" if options.relation == "auto" else relation
        for codes in joining_codes(task, labels):
            groups = np.where(codes < 0, -1, distinct_rows([codes, settled.leader], len(codes)))
            sides = (Members.of(side, len(codes)) for side in _open(np.split(groups, [a_count]), known, allowed))
            every = np.arange(len(codes), dtype=np.int32)
            known = concatenate(
                known, _choose(Scored(every, every, np.ones(len(every), np.float32)), allowed, method, *sides)
            )
    a, b = (
        Units.of(records, marked(len(records), rows[~labels.is_match]), own)  # a row with a non-match stands alone
        for records, rows, own in zip(
            _open([task.a_records, task.b_records], known, relation), labels[:2], kinds, strict=True
        )
    )
    edges = expand(edges, a.by_record(task.a_count), b.by_record(task.b_count), _MANY_LABELLED_COPIES)
    refused = labelled_as(False, edges.pairs, Labels(a.of_row[labels.a], b.of_row[labels.b], labels.is_match), False)
    a_rows, b_rows = a.rows(), b.rows()
    refused |= ruled_as(False, task, Pairs(a_rows.nth(edges.a), b_rows.nth(edges.b)))
    links = best_of_each(concatenate(known, _choose(edges.take(~refused), relation, method, a_rows, b_rows)))
    if settled is not None:
        links = best_first(links)
        links = in_order(links.take(settled.join(row_pairs(task, links.a, links.b)) < 0))
    return _cut_chains(links, labels, a_count, len(task.b_records)) if len(labels.a) else links


def _open(sides: list[Ints], known: Scored, relation: Relation) -> list[Ints]:
    """Both tables' numbers by row, with -1 for the rows whose only link is taken."""
    has_one = relation.endswith("to_one"), relation.startswith("one_to")
    return [
        np.where(marked(len(numbers), rows) & is_limited, np.int32(-1), numbers)
        for numbers, rows, is_limited in zip(sides, known.pairs, has_one, strict=True)
    ]


def _cut_chains(links: Scored, labels: Labels, a_count: int, b_count: int) -> Scored:
    """Drop the weakest links of any chain that leads from a row to one that it must not match."""
    graph = Scored(links.a, links.b + a_count, links.score)
    rules = Labels(labels.a, labels.b + a_count, labels.is_match)
    first = group(a_count + b_count, graph, "components", 0.0, labels=rules)
    return links.take(first[graph.a] == first[graph.b])

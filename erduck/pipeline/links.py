"""From a matcher's scores to links between input rows: the paper's steps 7 and 8, for any relation."""

import numpy as np

from erduck.clustering.entities import group
from erduck.clustering.graph import best_edges, concatenate, distinct, in_order
from erduck.clustering.links import LinkMethod, pair_off
from erduck.errors import ErduckError
from erduck.matching.protocol import Matcher
from erduck.options import Options, Relation
from erduck.pipeline.copies import Members, Units, expand, marked, spread
from erduck.pipeline.labels import labelled_as
from erduck.profiles import Task
from erduck.runtime import stage
from erduck.tables import Ints, Labels, Scored

_MANY_COPIES = "Remove the repeated rows from one table, or pass relation := 'one_to_one' or 'many_to_one'."
_MANY_LABELLED_COPIES = "Label fewer copies of the same row."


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
    if labels is not None:
        return _choose_with_labels(task, edges, relation, link_method(options), labels)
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


def _choose_with_labels(task: Task, edges: Scored, relation: Relation, method: LinkMethod, labels: Labels) -> Scored:
    a = _open_units(task.a_records, labels.a, labels, one_link=relation.endswith("to_one"))
    b = _open_units(task.b_records, labels.b, labels, one_link=relation.startswith("one_to"))
    edges = expand(edges, a.by_record(task.a_count), b.by_record(task.b_count), _MANY_LABELLED_COPIES)
    refused = labelled_as(False, edges.pairs, Labels(a.of_row[labels.a], b.of_row[labels.b], labels.is_match), False)
    chosen = _choose(edges.take(~refused), relation, method, a.rows(), b.rows())
    known = Scored(labels.a, labels.b, np.ones(len(labels.a), np.float32)).take(labels.is_match)
    return _cut_chains(distinct(concatenate(known, chosen)), labels, len(task.a_records), len(task.b_records))


def _open_units(records: Ints, rows: Ints, labels: Labels, one_link: bool) -> Units:
    """One side's rows, less those whose only link a label has taken. A row with a non-match stands alone."""
    if one_link:
        records = np.where(marked(len(records), rows[labels.is_match]), np.int32(-1), records)
    return Units.of(records, apart=marked(len(records), rows[~labels.is_match]))


def _cut_chains(links: Scored, labels: Labels, a_count: int, b_count: int) -> Scored:
    """Drop the weakest links of any chain that leads from a row to one that it must not match."""
    graph = Scored(links.a, links.b + a_count, links.score)
    rules = Labels(labels.a, labels.b + a_count, labels.is_match)
    first = group(a_count + b_count, graph, "components", 0.0, labels=rules)
    return links.take(first[graph.a] == first[graph.b])

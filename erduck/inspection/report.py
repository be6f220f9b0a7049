"""One self-contained HTML page about a linkage or a deduplication."""

import secrets
from pathlib import Path
from typing import NamedTuple

import jinja2
import numpy as np

from erduck.arrays import evenly
from erduck.clustering.graph import components
from erduck.errors import ErduckError
from erduck.inspection import charts
from erduck.inspection.contenders import contenders
from erduck.inspection.differences import Piece, marked_differences, shortened
from erduck.inspection.estimate import Estimate, estimate
from erduck.inspection.explanation import column_uses
from erduck.inspection.values import field_values
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pairs import Labels, Scored, lower_first, pair_keys
from erduck.pipeline import find_entities, find_links, fit
from erduck.pipeline.labels import labelled_as
from erduck.profiles import Field, Task
from erduck.runtime import current, stage
from erduck.store import write_whole
from erduck.tables import Ints, Table

_SIGNATURE = b'<meta name="generator" content="erduck">'
_SHOWN_PAIRS, _SHOWN_FIELDS = 10, 12
_SHOWN_CLUSTERS, _SHOWN_MEMBERS = 3, 8
_NO_WEIGHT = 0.005
_SCANNED_PAIRS = 100_000


class _Line(NamedTuple):
    field: str
    a: list[Piece]
    b: list[Piece]


class _Card(NamedTuple):
    a_id: str
    b_id: str
    score: float
    lines: list[_Line]


class _Cluster(NamedTuple):
    size: int
    mean_score: float
    rows: list[list[str | None]]  # the id, and then the fields


def write_report(
    a: Table, b: Table | None, path: Path, overwrite: bool, options: Options, labels: Labels | None = None
) -> Estimate:
    try:
        _check_destination(path, overwrite)
        task, matcher = fit(a, b, options, labels, may_reuse=True)
        quality = estimate(task, matcher, options, labels)
        page = _page(a, b or a, task, matcher, options, labels, quality).encode()
        write_whole(path.resolve(), page, f".erduck-{secrets.token_hex(8)}")
    except OSError as error:
        raise ErduckError(f"The report cannot be written to '{path}': {error.strerror}.") from error
    return quality


def _check_destination(path: Path, overwrite: bool) -> None:
    if not current().external_access:
        raise ErduckError("er_report cannot write a file while enable_external_access is false.")
    if not path.parent.is_dir():
        raise ErduckError(f"The report cannot be written to '{path}', as there is no folder '{path.parent}'.")
    if path.is_dir():
        raise ErduckError(f"'{path}' is a folder. Give the report a file name, such as path := 'report.html'.")
    if not overwrite and path.is_file() and path.stat().st_size:
        with path.open("rb") as existing:
            if _SIGNATURE not in existing.read(500):
                raise ErduckError(f"'{path}' exists and is not an erduck report. To replace it, add overwrite := true.")


def _page(
    a: Table, b: Table, task: Task, matcher: Matcher, options: Options, labels: Labels | None, quality: Estimate
) -> str:
    pairs = contenders(task, matcher)
    matches, others, cluster = _outcome(task, matcher, pairs, options, labels)
    sizes = np.bincount(cluster)
    stage("drawing")
    uses = column_uses(task, matcher)
    leading = [use for use in uses if use.field is not None][:_SHOWN_FIELDS]
    fields = [field for field in task.fields if field.name in {use.field for use in leading}]
    fields.sort(key=lambda field: _position(field, a))
    weights = {str(use.field): use.weight for use in leading if use.weight is not None}

    def cards(found: Scored, sign: int) -> list[_Card]:
        if labels is not None:  # the user knows about these
            known = [labelled_as(is_match, found.pairs, labels, task.within) for is_match in (True, False)]
            found = found.take(~np.any(known, axis=0))
        return _cards(found.take(np.argsort(sign * found.score, kind="stable")[:_SHOWN_PAIRS]), a, b, fields)

    templates = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True, trim_blocks=True)
    return templates.get_template("report.html").render(
        a=a,
        b=b,
        within=task.within,
        options=options,
        relation=None if task.within else matcher.relation().replace("_", " "),
        label_count=0 if labels is None else len(labels.a),
        quality=quality,
        sizes=sizes[sizes > 0],
        fields=fields,
        **_clusters(a, b, fields, cluster, matches),
        weightless=[use.field for use in uses if use.weight is not None and use.weight < _NO_WEIGHT],
        uses=uses,
        histogram=charts.score_histogram(pairs.score, options.threshold),
        weight_bars=charts.weight_bars(weights) if weights else None,
        size_bars=charts.size_bars(sizes[sizes > 0]),
        least_sure=cards(matches, 1),
        nearly=cards(others, -1),
        surest=cards(matches, -1),
    )


def _outcome(
    task: Task, matcher: Matcher, pairs: Scored, options: Options, labels: Labels | None
) -> tuple[Scored, Scored, Ints]:
    """The matches, the near misses (one for any two entities), and the cluster of each row of a and then of b."""
    if task.within:
        entity = find_entities(task, matcher, options, labels).entity_id.astype(np.int32)
        together = entity[pairs.a] == entity[pairs.b]
        apart = pairs.take(~together)
        apart = apart.take(np.argsort(-apart.score, kind="stable")[:_SCANNED_PAIRS])
        best = np.unique(pair_keys(*lower_first(entity[apart.a], entity[apart.b])), return_index=True)[1]
        return pairs.take(together), apart.take(best), entity
    links, a_count = find_links(task, matcher, options, labels), len(task.a_records)
    cluster = components(a_count + len(task.b_records), links.a, links.b + a_count)
    linked = pair_keys(task.a_records[links.a], task.b_records[links.b])
    is_linked = np.isin(pair_keys(task.a_records[pairs.a], task.b_records[pairs.b]), linked)
    return links.take(np.unique(linked, return_index=True)[1]), pairs.take(~is_linked), cluster


def _clusters(a: Table, b: Table, fields: list[Field], cluster: Ints, matches: Scored) -> dict[str, list[_Cluster]]:
    """Of more than two rows, since a pair has its own card. The weakest have the lowest mean score."""
    sizes, owners = np.bincount(cluster), cluster[matches.a]
    scored = np.bincount(owners, minlength=len(sizes))
    means = np.bincount(owners, matches.score, len(sizes)) / np.maximum(scored, 1) + (scored == 0)
    several = np.flatnonzero(sizes > 2)

    def shown(number: int) -> _Cluster:
        members, rows = np.flatnonzero(cluster == number), []
        for row in members[evenly(len(members), _SHOWN_MEMBERS)]:
            table, own = (a, row) if row < len(a) else (b, row - len(a))
            columns = [field.a_columns if row < len(a) else field.b_columns for field in fields]
            values = [field_values(table, names, np.array([own], np.int32))[0].as_py() for names in columns]
            rows.append([_id(table, own), *(value and shortened(value) for value in values)])
        return _Cluster(len(members), means[number], rows)

    return {
        name: [*map(shown, several[np.argsort(key[several], kind="stable")[:_SHOWN_CLUSTERS]])]
        for name, key in (("largest", -sizes), ("weakest", means))
    }


def _id(table: Table, row: int) -> str:
    return str(row) if table.ids is None else table.ids[int(row)].as_py()


def _position(field: Field, table: Table) -> int:
    names = table.columns.column_names
    return next((names.index(name) for name in field.a_columns if name in names), len(names))


def _cards(pairs: Scored, a: Table, b: Table, fields: list[Field]) -> list[_Card]:
    cards = [
        _Card(_id(a, x), _id(b, y), score, [])
        for x, y, score in zip(pairs.a.tolist(), pairs.b.tolist(), pairs.score.tolist(), strict=True)
    ]
    for field in fields:
        a_values = field_values(a, field.a_columns, pairs.a).to_pylist()
        b_values = field_values(b, field.b_columns, pairs.b).to_pylist()
        for card, a_value, b_value in zip(cards, a_values, b_values, strict=True):
            if a_value or b_value:
                card.lines.append(_Line(field.name, *marked_differences(a_value, b_value)))
    return cards

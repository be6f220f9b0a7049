"""Link, dedupe, resolve and score, as the list of steps that each takes."""

from erduck.clustering import Entities
from erduck.matching import open_matcher
from erduck.matching.protocol import Matcher
from erduck.options import Options
from erduck.pipeline.entities import entity_method, find_entities
from erduck.pipeline.identity import Previous, carry_ids
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import TaughtMatcher
from erduck.pipeline.links import find_links, link_method
from erduck.pipeline.rules import check_labels
from erduck.pipeline.scores import score_rows
from erduck.profiles import Task, prepare
from erduck.profiles.rules import with_rules
from erduck.profiles.stacking import stack_with_options
from erduck.runtime import notify, stage
from erduck.tables import Floats, Labels, Pairs, Scored, Table

_NAMED_COLUMNS = 10


def fit(a: Table, b: Table | None, options: Options, labels: Labels | None = None) -> tuple[Task, Matcher]:
    """Profile the rows, and fit a matcher to them: the paper's steps 1 to 6."""
    stage("profiling")
    tables = [a] if b is None else [a, b]
    task = with_rules(tables, prepare(a, b, options), options)
    if task.rules and labels is not None:
        check_labels(task, labels, tables)
    matcher = open_matcher(task, options)
    _report_reading(task, matcher.task)
    known = record_labels(matcher.task, labels)
    return matcher.task, matcher if known is None else TaughtMatcher(matcher.task, matcher, options, known)


def _report_reading(given: Task, used: Task) -> None:
    """A table may have two readings, such as the order or its customer. Say which was taken."""
    kept = {field.name for field in used.fields}
    idle = [
        f"'{field.name}'" for field in given.fields if field.name not in kept and field.a_columns and field.b_columns
    ]
    if idle:
        names = ", ".join(idle[:_NAMED_COLUMNS]) + (
            f" and {len(idle) - _NAMED_COLUMNS} more" if len(idle) > _NAMED_COLUMNS else ""
        )
        notify(
            f"took {names} as not identifying, so rows that differ only there match; to tell such rows apart, "
            "list every column that identifies a row in columns := [...]"
        )


def link(a: Table, b: Table, options: Options, labels: Labels | None = None) -> Scored:
    link_method(options)  # refuse a wrong method before the work
    task, matcher = fit(a, b, options, labels)
    return find_links(task, matcher, options, labels)


def dedupe(table: Table, options: Options, labels: Labels | None = None, previous: Previous | None = None) -> Entities:
    entity_method(options)  # refuse a wrong method before the work
    task, matcher = fit(table, None, options, labels)
    entities = find_entities(task, matcher, options, labels, previous)
    return entities if previous is None else carry_ids(entities, previous, table)


def resolve(
    tables: list[Table], options: Options, labels: Labels | None = None, previous: Previous | None = None
) -> Entities:
    """Deduplicate several tables as one. Row numbers run through the tables in order."""
    return dedupe(*stack_with_options(tables, options), labels, previous)


def score(a: Table, b: Table | None, pairs: Pairs, options: Options, labels: Labels | None = None) -> Floats:
    task, matcher = fit(a, b, options, labels)
    return score_rows(task, matcher, pairs, labels)

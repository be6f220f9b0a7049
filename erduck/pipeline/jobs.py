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
from erduck.pipeline.scores import score_rows
from erduck.profiles import Task, prepare, stack
from erduck.runtime import stage
from erduck.tables import Floats, Labels, Pairs, Scored, Table


def fit(a: Table, b: Table | None, options: Options, labels: Labels | None = None) -> tuple[Task, Matcher]:
    """Profile the rows, and fit a matcher to them: the paper's steps 1 to 6."""
    stage("profiling")
    task = prepare(a, b, options)
    matcher = open_matcher(task, options)
    task = matcher.task
    lessons = record_labels(task, labels)
    return task, matcher if lessons is None else TaughtMatcher(task, matcher, options, lessons)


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
    return dedupe(stack(tables, options.exact), options, labels, previous)


def score(a: Table, b: Table | None, pairs: Pairs, options: Options, labels: Labels | None = None) -> Floats:
    task, matcher = fit(a, b, options, labels)
    return score_rows(task, matcher, pairs, labels)

"""Link, dedupe, resolve and score, as the list of steps that each takes."""

from erduck.clustering import Entities
from erduck.execution import use_cluster
from erduck.filtering import knn_join
from erduck.matching import open_matcher
from erduck.matching.fast.network import default_weights
from erduck.matching.protocol import Matcher
from erduck.options import FAST_MATCHERS, Options
from erduck.pairs import Labels, Pairs, Scored
from erduck.pipeline.doubt import warn_if_doubtful
from erduck.pipeline.entities import entity_method, find_entities
from erduck.pipeline.fits import Fit, keep_fit, kept_fit
from erduck.pipeline.identity import Previous, carry_ids
from erduck.pipeline.inputs import Inputs
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import TaughtMatcher
from erduck.pipeline.links import find_links, link_method
from erduck.pipeline.rules import check_labels
from erduck.pipeline.saved import SavedModel
from erduck.pipeline.scores import score_rows
from erduck.profiles import Task, prepare
from erduck.profiles.preparation import cleaned_texts, exact_groups
from erduck.profiles.rules import with_rules
from erduck.runtime import current, notify, stage
from erduck.tables import Floats, Ints, Table

_NAMED_COLUMNS = 10


def fit(
    a: Table, b: Table | None, options: Options, labels: Labels | None = None, may_reuse: bool = False
) -> tuple[Task, Matcher]:
    """Profile the rows, and fit a matcher to them: the paper's steps 1 to 6. It takes `Inputs`.

    With `may_reuse`, the connection's last fit serves if it was of the same rows and options.
    """
    tables, weights = [a] if b is None else [a, b], default_weights() if options.matcher in FAST_MATCHERS else None
    if options.cluster is not None:
        use_cluster(options.cluster, sum(table.columns.nbytes for table in tables))
    if model := SavedModel.named(options.matcher):
        matcher = model.matcher(tables, options)
        check_labels(matcher.task, labels, tables)
        return matcher.task, matcher
    found = kept_fit(tables, options, weights) if may_reuse else None
    if found is None:
        current().kept.clear()
        task = prepared(a, b, options)
        check_labels(task, labels, tables)  # before the work
        keep_fit(found := Fit(tables, options, weights, task, open_matcher(task, options)))
    else:
        check_labels(found.task, labels, tables)
    return found.matcher.task, taught(found.task, found.matcher, options, labels)


def prepared(a: Table, b: Table | None, options: Options) -> Task:
    stage("profiling")
    return with_rules([a] if b is None else [a, b], prepare(a, b, options), options)


def taught(given: Task, matcher: Matcher, options: Options, labels: Labels | None) -> Matcher:
    """The matcher with what the labels teach, once the user knows how it read the task."""
    _report_reading(given, matcher.task)
    known = record_labels(matcher.task, labels)
    return matcher if known is None else TaughtMatcher(matcher.task, matcher, options, known)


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
    _, _, options, labels = inputs = Inputs.of(a, b, options, labels)
    task, matcher = fit(*inputs)
    links = find_links(task, matcher, options, labels)
    if labels is None:
        warn_if_doubtful(task, matcher, options.threshold, len(links.a))
    return links


def dedupe(table: Table, options: Options, labels: Labels | None = None, previous: Previous | None = None) -> Entities:
    return _entities(Inputs.of(table, None, options, labels), previous)


def _entities(inputs: Inputs, previous: Previous | None) -> Entities:
    table, _, options, labels = inputs
    entity_method(options)  # refuse a wrong method before the work
    task, matcher = fit(*inputs)
    entities = find_entities(task, matcher, options, labels, previous)
    if labels is None:
        warn_if_doubtful(task, matcher, options.threshold, len(table) - int(entities.entity_id.max(initial=0)))
    return entities if previous is None else carry_ids(entities, previous, table)


def resolve(
    tables: list[Table], options: Options, labels: Labels | None = None, previous: Previous | None = None
) -> Entities:
    """Deduplicate several tables as one. Row numbers run through the tables in order."""
    return _entities(Inputs.stacked(tables, options, labels), previous)


def score(a: Table, b: Table | None, pairs: Pairs, options: Options, labels: Labels | None = None) -> Floats:
    inputs = Inputs.of(a, b, options, labels)
    return score_rows(*fit(*inputs), pairs, inputs.labels)


def join_rows(a: Table, b: Table | None, options: Options) -> tuple[Scored, Ints]:
    """The join over input rows, with every column in its table's order, as the paper has it."""
    tables = [a] if b is None else [a, b]
    groups = exact_groups(tables, [], options)[0]
    b_texts = None if b is None else cleaned_texts(b)
    return knn_join(cleaned_texts(a), b_texts, options, (groups[: len(a)], groups[len(a) :]))

"""er_fit: fits the fast matcher as a job would, and saves what it learned."""

from erduck.arrays import to_arrow
from erduck.errors import ErduckError
from erduck.hashing import digest_of_rows
from erduck.matching.catalogue import STORE, check_model_name
from erduck.matching.fast.matcher import FastMatcher
from erduck.options import Options
from erduck.pairs import Labels
from erduck.pipeline.inputs import Inputs, keys_of_rows
from erduck.pipeline.jobs import fit
from erduck.pipeline.labels import record_labels
from erduck.pipeline.learning import TaughtMatcher
from erduck.pipeline.model_files import Contents, Description, find_facts, write_model
from erduck.pipeline.model_rows import as_kept, sampled_rows
from erduck.pipeline.saved import KEPT_OPTIONS, trained_by
from erduck.profiles.rules import fillers_of
from erduck.profiles.schema import Schema
from erduck.profiles.stacking import in_stack, plan_stack
from erduck.runtime import stage
from erduck.store import digest
from erduck.tables import Table


def save_model(
    name: str, tables: list[Table], is_list: bool, options: Options, labels: Labels | None, overwrite: bool
) -> Description:
    check_model_name(name)
    given = {option: value for option, value in options.given().items() if option in KEPT_OPTIONS}
    rows = [digest_of_rows(table.with_others().columns) for table in tables]
    source = digest([given, is_list, rows, labels and [column.tolist() for column in labels]])
    with STORE.locked(name):
        if not overwrite and STORE.facts(name) is not None:
            if (saved := find_facts(name)) is None or saved.source != source:
                raise ErduckError(
                    f"The model {name!r} was made from other data or settings. Pass overwrite := true to replace it."
                )
            return saved.description
        description, contents = _fitted(tables, is_list, options, labels)
        stage("saving the model")
        write_model(name, given, description, source, contents)
    return description


def _fitted(
    tables: list[Table], is_list: bool, options: Options, labels: Labels | None
) -> tuple[Description, Contents]:
    stacked, stacking = plan_stack(tables, options) if is_list else (None, None)
    if stacked is not None and stacking:
        inputs = Inputs(stacked, None, in_stack(options, stacking), labels)
    else:
        inputs = Inputs(tables[0], tables[1] if len(tables) > 1 else None, options, labels)
    task, matcher = fit(*inputs)
    if not task.fields or not task.a_count or not task.b_count:
        raise ErduckError("er_fit has nothing to learn from: a table has no rows, or only empty ones.")
    schemas, names = [Schema.of(task, side) for side in range(len(task.sides))], [table.name for table in tables]
    description = Description(
        schemas, stacking, fillers_of(task), matcher.relation(), (task.a_count, task.b_count), names
    )
    sampled, base = sampled_rows(matcher, labels), matcher.untaught
    samples = [
        table.with_others().columns.select(schema.sources()).take(to_arrow(rows))
        for table, schema, rows in zip(inputs.tables, schemas, sampled, strict=True)
    ]
    kept = labels and as_kept(labels, sampled, keys_of_rows(tables, stacking.sources if stacking else schemas, is_list))
    assert isinstance(base, FastMatcher)
    taught = matcher if isinstance(matcher, TaughtMatcher) else None
    return description, Contents(samples, kept, trained_by(base, taught, record_labels(task, labels), description))

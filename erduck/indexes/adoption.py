"""An index that takes its pairing of columns and its parameters from a saved model, and fits none."""

from erduck.errors import ErduckError
from erduck.indexes.files import Facts
from erduck.indexes.segments import Adopted, Layout
from erduck.indexes.stored import StoredIndex
from erduck.matching.catalogue import unknown_matcher
from erduck.matching.fast.scores import unseen_queries
from erduck.options import Options
from erduck.pipeline.saved import SavedModel, lacking, require_columns
from erduck.tables import Table


def adopt(model: SavedModel, table: Table, has_entities: bool) -> Adopted:
    """The table takes the place of the model's second one, or of its first if it has only that one's columns."""
    description, (learned, _, correction) = model.facts.description, model.trained()
    if has_entities or description.stacking:
        model.require("one table")
    schemas, frozen = [*reversed(description.schemas)], learned.frozen.taught(correction)
    if lacking(schemas[0].sources(), table) and not lacking(schemas[-1].sources(), table):
        schemas, frozen = schemas[::-1], frozen._replace(context=frozen.context.swapped())
    require_columns(model.name, schemas[0].sources(), table)
    return Adopted([schemas[0].adapted(table), *schemas[1:]], learned.stats, frozen, description.fillers)


def adopt_again(facts: Facts, table: Table) -> Adopted:
    """For an index whose derived files are of no use."""
    options = Options(**facts.options)
    if not (model := SavedModel.named(options.matcher)):
        raise unknown_matcher(options.matcher)
    if model.options(options).rule_columns() != options.rule_columns():
        raise ErduckError(f"The model {model.name!r} has other rules now.")
    return adopt(model, table, facts.has_entities)


def adopted_layout(index: StoredIndex, adopted: Adopted, queries: Table, pins: dict[str, str] | None) -> Layout:
    if pins:
        raise ErduckError(f"The index {index.name!r} pairs columns as its model does. Leave align := out.")
    schemas = [*adopted.schemas[1:], index.model.schema]
    schema = next((own for own in schemas if not lacking(own.sources(), queries)), schemas[0])
    require_columns(index.options.matcher, schema.sources(), queries)
    frozen = adopted.frozen
    if frozen.context.within:  # what one table's own pairs showed says little of how queries compete
        frozen = frozen._replace(context=unseen_queries(index.facts.fitted_rows, len(schema.names)))
    return Layout(schema.named_as_in(queries), frozen, 0)

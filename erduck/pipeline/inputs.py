"""What a job is given, as one table or two, and with the options and labels that a saved model adds."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa

from erduck.options import Options
from erduck.pairs import Labels
from erduck.pipeline.model_rows import row_keys, with_kept
from erduck.pipeline.saved import SavedModel
from erduck.profiles.schema import Schema
from erduck.profiles.stacking import Source, in_stack, plan_stack, stacked
from erduck.tables import Table


class Inputs(NamedTuple):
    a: Table
    b: Table | None
    options: Options
    labels: Labels | None

    @property
    def tables(self) -> list[Table]:
        return [self.a] if self.b is None else [self.a, self.b]

    @classmethod
    def of(cls, a: Table, b: Table | None, options: Options, labels: Labels | None) -> "Inputs":
        inputs = cls(a, b, options, labels)
        if not (model := SavedModel.named(options.matcher)):
            return inputs
        model.require("one table" if b is None else "two tables")
        if (kept := model.labels()) is not None:
            labels = with_kept(labels, kept, inputs.tables, keys_of_rows(inputs.tables, model.schemas(inputs.tables)))
        return cls(a, b, model.options(options), labels)

    @classmethod
    def stacked(cls, tables: list[Table], options: Options, labels: Labels | None) -> "Inputs":
        """Row numbers run through the tables in order."""
        if not (model := SavedModel.named(options.matcher)):
            table, stacking = plan_stack(tables, options)
            return cls(table, None, in_stack(options, stacking), labels)
        model.require("a list of tables")
        table = stacked(tables, stacking := model.stacking(tables))
        if (kept := model.labels()) is not None:
            labels = with_kept(labels, kept, [table], keys_of_rows(tables, stacking.sources, is_list=True))
        return cls(table, None, in_stack(model.options(options), stacking), labels)


def keys_of_rows(tables: list[Table], read_by: Sequence[Schema | Source], is_list: bool = False) -> list[pa.Array]:
    keys = row_keys(tables, [own.sources() for own in read_by])
    return [pa.concat_arrays(keys)] if is_list else keys

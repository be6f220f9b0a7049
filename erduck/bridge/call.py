"""One call of a SQL function: its checked options and its tables."""

from typing import Any

import numpy as np
import pyarrow as pa

from erduck.arrays import to_arrow
from erduck.bridge.declarations import Function
from erduck.bridge.inputs import Column, ListingInput, RecordsInput, checked_columns
from erduck.bridge.parameters import ENGINE_OPTIONS, Listing, Option, Records, Sources, shown
from erduck.errors import ErduckError
from erduck.options import MATCHERS, MOST_COLUMNS, Options
from erduck.pairs import Pairs, pair_keys
from erduck.tables import Ints, Table


class Call:
    """`call[name]` is any argument's value, and `call.options` holds those that the engine reads."""

    def __init__(self, function: Function, arguments: dict[str, Any], schemas: list[Any]) -> None:
        self.function = function
        self._values = {
            name: parameter.checked(arguments[name]) if isinstance(parameter, Option) else arguments[name]
            for name, parameter in function.parameters.items()
        }
        shared = [name for name, option in ENGINE_OPTIONS.items() if function.parameters.get(name) is option]
        self.options = Options(**{name: self[name] for name in shared})
        if self.options.matcher not in MATCHERS:
            self._take_saved_options()
        self.inputs: dict[str, RecordsInput | ListingInput] = {}
        for table, schema in zip(function.tables, schemas, strict=True):
            self._expect(table, schema)
        if any(isinstance(table, Sources) or getattr(table, "evidence", False) for table in function.tables):
            self._values = {"columns": None, "exclude": None} | self._values
            self._choose_evidence()

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def records(self, name: str) -> RecordsInput:
        """A table of records, or the one that stands in for it."""
        parameter = self.function.parameters[name]
        assert isinstance(parameter, Records)
        found = self.inputs[name if name in self.inputs else str(parameter.otherwise)]
        assert isinstance(found, RecordsInput)
        return found

    def table(self, name: str) -> Table:
        return self.records(name).table

    def optional_table(self, name: str) -> Table | None:
        return self.table(name) if name in self.inputs else None

    def sources(self, name: str) -> list[RecordsInput]:
        found = [self.inputs[f"{name} {number}"] for number in range(len(self[name]))]
        return [source for source in found if isinstance(source, RecordsInput)]

    def listing(self, name: str) -> ListingInput:
        """A listing that was given: `call[name]` is None for one that was not."""
        found = self.inputs[name]
        assert isinstance(found, ListingInput)
        return found

    def pairs(self, name: str = "pairs", a: str = "a", b: str = "b") -> Pairs:
        """A listing's pairs as row numbers, sorted."""
        listing = self.listing(name)
        left, right = listing.rows_in(self.records(a), "a_id"), listing.rows_in(self.records(b), "b_id")
        order = np.argsort(pair_keys(left, right))
        return Pairs(left[order], right[order])

    def labels(self, a: str = "a", b: str = "b", name: str = "labels") -> pa.Table | None:
        """What `pipeline.read_labels` takes."""
        if self[name] is None:
            return None
        labels, columns = self.listing(name), {}
        for side, records in (("a", self.records(a)), ("b", self.records(b))):
            records.require_ids(name)
            columns[f"{side}_id"] = labels.texts[f"{side}_id"]
            columns[side] = _rows_or_null(records.find(labels.texts[f"{side}_id"]))
        return pa.table({**columns, "is_match": labels.answers()})

    def previous(self, name: str) -> pa.Table | None:
        """What `pipeline.read_previous` takes."""
        if self["previous"] is None:
            return None
        previous, records = self.listing("previous"), self.records(name)
        records.require_ids("previous")
        ids = previous.texts["id"]
        rows = _rows_or_null(records.find(ids, once=True))
        return pa.table({"row": rows, "id": ids, "entity_id": previous.cast("entity_id", pa.int64())})

    def _take_saved_options(self) -> None:
        """They decide which columns are evidence."""
        from erduck.pipeline.saved import SavedModel

        if model := SavedModel.named(self.options.matcher):
            self.options = model.options(self.options)
            self._values["columns"] = self.options.columns

    def _expect(self, table: Records | Listing | Sources, schema: Any) -> None:
        name = self[table.name]
        if name is None:
            if table.required:
                raise ErduckError(f"{self.function.name} needs a table's name, as in {table.name} := 'my_table'.")
        elif isinstance(table, Listing):
            self.inputs[table.name] = ListingInput(name, table, *schema)
        elif isinstance(table, Records):
            named_id = self["id"] if self[table.id_option] is None else self[table.id_option]
            records = RecordsInput(name, checked_columns(name, schema), table.id_option, named_id)
            self.inputs[table.name], records.keeps_others = records, not table.chooses_columns
        else:
            self._expect_sources(table, schema)

    def _expect_sources(self, table: Sources, schemas: list[Any]) -> None:
        names = self[table.name]
        if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
            raise ErduckError(f"{table.name} must be a list of table names, such as ['a', 'b'], not {shown(names)}.")
        ids = [self["id"] if named is None else named for named in self["ids"] or [None] * len(names)]
        if len(ids) != len(names):
            raise ErduckError(f"ids must name one column per table: it has {len(ids)} for {len(names)} tables.")
        for number, (name, schema, named_id) in enumerate(zip(names, schemas, ids, strict=True)):
            self.inputs[f"{table.name} {number}"] = RecordsInput(name, checked_columns(name, schema), "ids", named_id)

    def _choose_evidence(self) -> None:
        tables = [table for table in self.inputs.values() if isinstance(table, RecordsInput)]
        known = {column.name.lower() for table in tables for column in table.columns}
        for option in ("columns", "exclude"):
            for name in self[option] or ():
                if name.lower() not in known:
                    columns = " ".join(dict.fromkeys(table.list_columns() for table in tables))
                    raise ErduckError(f"{option} names {shown(name)}, which is not a column. {columns}")
        chosen, exact = self._with_aligned(self["columns"]), self._with_aligned(self.options.exact)
        excluded = {name.lower() for name in self["exclude"] or ()}

        def is_evidence(column: Column) -> bool:
            name = column.name.lower()
            by_default = not column.is_named_id and name != "id"
            return name in exact or (
                name not in excluded and (by_default if self["columns"] is None else name in chosen)
            )

        for table in tables:
            table.evidence = [column for column in table.columns if is_evidence(column)]
            table.keeps_others = bool(self.options.rule_columns())
            if len(table.evidence) > MOST_COLUMNS:
                raise ErduckError(
                    f"Table '{table.name}' has {len(table.evidence):,} columns, and the limit is {MOST_COLUMNS:,}. "
                    "Name the ones to compare with columns :=."
                )
            if not table.evidence:
                raise ErduckError(
                    f"'{table.name}' has no column left to compare. {table.list_columns()} Name the evidence of every "
                    "table in columns := [...], or exclude less."
                )

    def _with_aligned(self, names: list[str] | None) -> set[str]:
        """Naming a column also names the one that `align` pairs it with."""
        named = {name.lower() for name in names or ()}
        pairs = [{a.lower(), b.lower()} for a, b in (self.options.align or {}).items()]
        return named.union(*(pair for pair in pairs if pair & named))


def _rows_or_null(rows: Ints) -> pa.Array:
    return to_arrow(rows, rows < 0)

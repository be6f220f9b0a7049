"""er_golden, which is SQL but for reading the dates and amounts of text columns."""

from typing import Literal

import numpy as np
import pyarrow as pa

from erduck.arrays import as_text, encode, take, text_array, to_arrow
from erduck.bridge.call import Call
from erduck.bridge.declarations import Result, RowOf, sql_function, table_function
from erduck.bridge.parameters import Listing, Option, Records

sql_function(
    "er_golden",
    "Merges each entity's rows into one: entity_id, then the table's own columns in their own types.",
    "WITH entities AS (FROM er_dedupe('customers'))\n"
    "FROM er_golden('customers', 'entities', rules := {'name': 'longest'})",
    [
        Records("t", "The table, or the list of tables that `er_resolve` was given."),
        Listing("entities", "A table of `id, entity_id`, with `source` if it came from `er_resolve`.", ()),
        Option(
            "rule",
            Literal["most_common", "longest", "newest", "oldest", "preferred", "min", "max", "sum", "list"],
            "most_common",
            "How to choose the value of a column that `rules` does not name.",
        ),
        Option("rules", dict[str, str], None, "A rule by column, such as `{'phone': 'newest', 'email': 'list'}`."),
        Option("newest_by", str, None, "The column that dates a row, for the rules `newest` and `oldest`."),
        Option("prefer", list[str], None, "Sources, the most trusted first, for the rule `preferred`."),
        Option("source", str, None, "The column that names a row's source. By default `source`, or the table's name."),
        Option("names", list[str], None, "The source name of each table, as given to `er_resolve`."),
        "id",
        "ids",
    ],
    family="golden",
)


@table_function(
    "__er_read_cells",
    "For er_golden. A row per cell of a column of dates or amounts: its place in order, and its amount.",
    "",
    [Listing("cells", "Text values, each with the rule that needs it.", ("member", "entity", "name", "rule", "value"))],
    {"cell": RowOf("cells"), "place": "BIGINT", "amount": "VARCHAR"},
)
def cells(call: Call) -> Result:
    texts = call.listing("cells").texts
    (names, known_names), (rules, known_rules) = encode(texts["name"]), encode(texts["rule"])
    uses, entities, values = names * len(known_rules) + rules, encode(texts["entity"])[0], as_text(texts["value"])
    read, places, amounts = [np.empty(0, np.int64)], [np.empty(0, np.int32)], [text_array([])]
    for use in np.unique(uses):
        from erduck.bridge.golden_cells import Cells, read_cells

        here = np.flatnonzero(uses == use)
        name, rule = known_names[int(names[here[0]])].as_py(), known_rules[int(rules[here[0]])].as_py()
        if reading := read_cells(Cells(name, rule, take(values, here), entities[here])):
            read.append(here)
            places.append(reading.places)
            amounts.append(pa.nulls(len(here), values.type) if reading.amounts is None else reading.amounts)
    place = np.concatenate(places)
    return {"cell": np.concatenate(read), "place": to_arrow(place, place < 0), "amount": pa.concat_arrays(amounts)}

"""er_golden, which is all SQL."""

from typing import Literal

from erduck.bridge.declarations import sql_function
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

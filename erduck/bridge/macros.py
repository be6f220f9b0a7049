"""The SQL that defines erduck's macros: the files under sql/, with `$parameters` and `$job` filled in."""

import functools
import re

from erduck.bridge.declarations import Function, RowOf, declared
from erduck.bridge.parameters import Listing, Option, Records, Sources
from erduck.bridge.sql_text import SQL_FOLDER, literal

_MACRO_START = re.compile(r"^(?=CREATE OR REPLACE TEMP MACRO )", re.MULTILINE)
_MACRO_NAME = re.compile(r"CREATE OR REPLACE TEMP MACRO (\w+)")
_JOB = "(FROM __er_job)"


@functools.cache
def script() -> str:
    # bridge.sql comes first, as the families' scalar macros may call its own.
    files = sorted(SQL_FOLDER.glob("*.sql"), key=lambda file: (file.stem != "bridge", file.stem))
    return "".join(_filled(text) for file in files for text in _MACRO_START.split(file.read_text(encoding="utf-8")))


def _filled(text: str) -> str:
    start = _MACRO_NAME.match(text)
    function = declared().get(start[1]) if start else None
    if function is None:
        return text
    text = text.replace("$parameters", _parameters(function)).replace("$job", _job(function))
    return f"{text}\nCOMMENT ON MACRO TABLE {function.name} IS {literal(function.about)};\n"


def _parameters(function: Function) -> str:
    """A required parameter that follows an optional one gets a default too, and is checked when the job opens."""
    written, is_named = [], False
    for name, parameter in function.parameters.items():
        is_named = is_named or not parameter.required
        default = parameter.default if isinstance(parameter, Option) else None
        written.append(f'"{name}" := {literal(default)}' if is_named else f'"{name}"')
    return ", ".join(written)


def _job(function: Function) -> str:
    """The common table expressions that open a job, send it each table, wait for it and read its result.

    Each reads the one before it, and only that orders the calls. Parameters shadow columns, hence the qualified names.
    """
    options = "".join(f", '{name}', \"{name}\"" for name in function.parameters)
    schemas = ", ".join(_schema(function, table) for table in function.tables)
    counts = " + ".join(
        ["0", *(f"(SELECT count(__er_t.slot) FROM __er_sent_{table.name} __er_t)" for table in function.tables)]
    )
    reads = {name: _read(number, kind) for number, (name, kind) in enumerate(function.returns.items())}
    steps = {
        "job": f"FROM __er_open('{function.name}', json_object({options[2:]}), json_array({schemas}))",
        **{f"sent_{table.name}": _send(function, table) for table in function.tables},
        "result": f"""SELECT * EXCLUDE (job) FROM (SELECT __er_t.job, __er_t.position, {", ".join(f'{read} AS "{name}"' for name, read in reads.items())}
            FROM __er_wait({_JOB}, {counts}) __er_t) __er_t
            WHERE __er_integer('release', __er_t.job, {", ".join(f'__er_t."{name}"' for name in reads)}) IS NULL""",
    }
    return ",\n".join(
        [
            "__er_none AS (SELECT NULL AS __er_nothing LIMIT 0)",  # stands in for a table that was left out
            *(f"__er_{name} AS MATERIALIZED ({query})" for name, query in steps.items()),
            *(f"__er_{table.name} AS NOT MATERIALIZED (FROM {_joinable(table)})" for table in function.tables),
        ]
    )


def _joinable(table: Records | Listing | Sources) -> str:
    if isinstance(table, Records) and table.otherwise:
        return f"query_table(if(\"{table.name}\" IS NULL, '__er_sent_{table.otherwise}', '__er_sent_{table.name}'))"
    return f"__er_sent_{table.name}"


def _schema(function: Function, table: Records | Listing | Sources) -> str:
    if isinstance(table, Listing):
        return f"(SELECT list([__er_t.column_name, __er_t.column_type]) FROM (DESCRIBE FROM query_table({_named(table)})) __er_t)"
    if isinstance(table, Sources):
        return f"(SELECT list(__er_t.schema ORDER BY __er_t.number) FROM {_each_source(function, table, 'describe')} __er_t)"
    return f"(FROM __er_describe({_record_arguments(function, table)}))"


def _send(function: Function, table: Records | Listing | Sources) -> str:
    if isinstance(table, Sources):
        return f"FROM {_each_source(function, table, 'send')}"
    if isinstance(table, Records):
        return f"FROM __er_send('{table.name}', {_record_arguments(function, table)})"
    # The NULLs let a table without a column bind, so that the job can say which one is missing.
    names = [f'"{name}"' for name in (*table.columns, *table.optional_columns)]
    return f"""SELECT __er_integer('rows', {_JOB}, '{table.name}', {", ".join(f"__er_key(__er_t.{name})" for name in names)}) AS slot,
        {", ".join(f"__er_t.{name}" for name in names)}
        FROM (SELECT *, {", ".join(f"NULL AS {name}" for name in names)} FROM query_table({_named(table)})) __er_t"""


def _named(table: Records | Listing) -> str:
    return f"coalesce(\"{table.name}\"::VARCHAR, '__er_none')"


def _record_arguments(function: Function, table: Records) -> str:
    id_column = f'coalesce("{table.id_option}"::VARCHAR, "id"::VARCHAR)'
    return f"{_named(table)}, {id_column}, {_selection(function) if table.evidence else _NO_EVIDENCE}"


_NO_EVIDENCE = "'[]', NULL"


def _selection(function: Function) -> str:
    """What may stay behind in DuckDB. Columns that must agree are needed even if they are not evidence."""
    selection = ['lower(to_json("columns"))', 'lower(to_json("exclude"))']
    if needs_all := " OR ".join(f'"{name}" IS NOT NULL' for name in ("exact", "align") if name in function.parameters):
        selection = [f"if({needs_all}, NULL, {names})" for names in selection]
    return ", ".join(selection)


def _each_source(function: Function, table: Sources, step: str) -> str:
    return f"""query(__er_{step}_each('{table.name}', to_json("{table.name}"), to_json("ids"), "id", {_selection(function)}))"""


def _read(number: int, kind: RowOf | str) -> str:
    reader = {"BIGINT": "integer", "DOUBLE": "real"}.get("BIGINT" if isinstance(kind, RowOf) else kind, "text")
    cast = f"::{kind}" if reader == "text" else ""
    return f"__er_{reader}('read', __er_t.job, {number}::BIGINT, __er_t.position){cast}"

"""The SQL that defines erduck's macros: the files under sql/, with `$parameters` and `$job` filled in."""

import functools
import re
from collections.abc import Iterable

from erduck.bridge.declarations import Function, RowOf, every_function
from erduck.bridge.parameters import Listing, Option, Parameter, Records, Sources
from erduck.bridge.sql_text import SQL_FOLDER, literal
from erduck.options import RULES

_MACRO_START = re.compile(r"^(?=CREATE OR REPLACE TEMP MACRO )", re.MULTILINE)
_MACRO_NAME = re.compile(r"CREATE OR REPLACE TEMP MACRO (\w+)")
# DuckDB refuses a macro within itself, and its message shows only this name.
_OPEN = '"__er: store a view over an erduck function in a table, or name it in a WITH clause"'
_JOB = "(FROM __er_job)"


@functools.cache
def script() -> str:
    # bridge.sql comes first, as the families' scalar macros may call its own.
    files = sorted(SQL_FOLDER.glob("*.sql"), key=lambda file: (file.stem != "bridge", file.stem))
    return "".join(_filled(text) for file in files for text in _MACRO_START.split(file.read_text(encoding="utf-8")))


def _filled(text: str) -> str:
    start = _MACRO_NAME.match(text)
    function = every_function().get(start[1]) if start else None
    if function is None:
        return text
    if form := function.for_sources:  # the type of its first parameter tells the two forms apart
        typed = _parameters(form).replace('"tables"', '"tables" VARCHAR[]', 1)
        text = text.replace("$sources_parameters", typed).replace("$sources_job", _job(form))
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
    arguments = ", ".join(f"'{name}', {_value(parameter)}" for name, parameter in function.parameters.items())
    schemas = ", ".join(_schema(function, table) for table in function.tables)
    steps = {
        "job": f"FROM {_OPEN}('{function.name}', json_object({arguments}), json_array({schemas}))",
        **{f"sent_{table.name}": _send(function, table) for table in function.tables},
        "result": _result(function),
    }
    return ",\n".join(
        [
            "__er_none AS (SELECT NULL AS __er_nothing LIMIT 0)",  # stands in for a table that was left out
            *(f"__er_{name} AS MATERIALIZED ({query})" for name, query in steps.items()),
            *(f"__er_{table.name} AS NOT MATERIALIZED (FROM {_joinable(table)})" for table in function.tables),
        ]
    )


def _value(parameter: Parameter) -> str:
    """DuckDB takes a bare name as text only in the argument of a table function."""
    name = f'"{parameter.name}"'
    return f"(FROM repeat({name}::VARCHAR, 1))" if isinstance(parameter, Records | Listing) else name


def _schema(function: Function, table: Records | Listing | Sources) -> str:
    if isinstance(table, Listing):
        return (
            f'json_array((FROM __er_column_types("{table.name}")), (FROM __er_first_lines(__er_name("{table.name}"))))'
        )
    if isinstance(table, Sources):
        return f"(SELECT list(s.schema ORDER BY s.number ASC) FROM {_each_source(function, table, 'describe')} s)"
    return f"(FROM __er_describe({_record_arguments(function, table)}))"


def _send(function: Function, table: Records | Listing | Sources) -> str:
    if isinstance(table, Sources):
        return f"FROM {_each_source(function, table, 'send')}"
    if isinstance(table, Records):
        return f"FROM __er_send('{table.name}', {_record_arguments(function, table)})"
    names = (*table.columns, *table.optional_columns)
    keys = ", ".join(f'__er_key(__er_t."{name}")' for name in names)
    # The NULLs let a table without a column bind, so that the job can say which one is missing.
    stand_ins = ", ".join(f'NULL AS "{name}"' for name in names)
    return (
        f"SELECT __er_integer('rows', {_JOB}, '{table.name}', {keys}) AS slot, {_qualified(names)} "
        f'FROM (SELECT *, {stand_ins} FROM query_table(__er_name("{table.name}"))) __er_t'
    )


def _result(function: Function) -> str:
    """Releasing a row depends on all its columns, so DuckDB cannot do it before it has read them."""
    counts = [f"(SELECT count(__er_t.slot) FROM __er_sent_{table.name} __er_t)" for table in function.tables]
    sent = " + ".join(counts) or "0::BIGINT"
    reads = ", ".join(f'{_read(n, kind)} AS "{name}"' for n, (name, kind) in enumerate(function.returns.items()))
    missing = " AND ".join(f'__er_t."{name}" IS NULL' for name in function.returns)
    return (
        f"SELECT * EXCLUDE (job) FROM (SELECT *, {reads} FROM __er_wait({_JOB}, {sent}) __er_t) "
        f"__er_t WHERE __er_integer('release', __er_t.job, ({missing})::BIGINT) IS NULL"
    )


def _read(number: int, kind: RowOf | str) -> str:
    reader = {"BIGINT": "integer", "DOUBLE": "real"}.get("BIGINT" if isinstance(kind, RowOf) else kind, "text")
    cast = f"::{kind}" if reader == "text" else ""
    return f"__er_{reader}('read', __er_t.job, {number}::BIGINT, __er_t.position){cast}"


def _joinable(table: Records | Listing | Sources) -> str:
    if isinstance(table, Records) and table.otherwise:
        return f"query_table(if(\"{table.name}\" IS NULL, '__er_sent_{table.otherwise}', '__er_sent_{table.name}'))"
    return f"__er_sent_{table.name}"


def _record_arguments(function: Function, table: Records) -> str:
    selection = "NULL, NULL" if not table.chooses_columns else _selection(function) if table.evidence else "'[]', NULL"
    return f'__er_name("{table.name}"), coalesce("{table.id_option}"::VARCHAR, "id"::VARCHAR), {selection}'


def _each_source(function: Function, table: Sources, step: str) -> str:
    arguments = f"'{table.name}', to_json(\"{table.name}\"), to_json(ids), id, {_selection(function)}"
    return f"query(__er_{step}_each({arguments}))"


def _selection(function: Function) -> str:
    """Which columns may stay behind in DuckDB. None may if a rule needs some, whether they are evidence or not."""
    exact, align, *rules = (
        f'"{name}"' if name in function.parameters else "NULL" for name in ("exact", "align", *RULES)
    )
    model = "nullif(matcher::VARCHAR, 'fast')" if "matcher" in function.parameters else "NULL"  # it may have rules
    others = f"coalesce({', '.join(f'to_json({name})' for name in (align, *rules, model))})"
    return ", ".join(f'__er_names("{names}", {exact}, {others})' for names in ("columns", "exclude"))


def _qualified(names: Iterable[str]) -> str:
    return ", ".join(f'__er_t."{name}"' for name in names)

"""Rewrites the part of sql.md below its marker from the functions' declarations."""

from pathlib import Path

from erduck.bridge.declarations import Function, declared
from erduck.bridge.parameters import ENGINE_OPTIONS, TABLE_OPTIONS, Option, Parameter
from erduck.bridge.sql_text import literal

PAGE = Path(__file__).with_name("sql.md")
MARKER = "<!-- write_reference.py writes what follows. -->\n"
HEADINGS = {
    "link": "The whole job",
    "resolve": "Many sources",
    "models": "Saved models",
    "indexes": "Stored indexes",
    "steps": "The steps",
    "evaluate": "Comparing with the truth",
    "inspection": "Checking a result",
    "golden": "Merging records",
    "deep": "Language models and the library",
}
SHARED = TABLE_OPTIONS | ENGINE_OPTIONS


def page() -> str:
    parts = [PAGE.read_text(encoding="utf-8").partition(MARKER)[0] + MARKER]
    families = sorted({function.family for function in declared().values()}, key=list(HEADINGS).index)
    for family in families:
        parts.append(f"## {HEADINGS[family]}\n")
        parts += [entry(function) for function in declared().values() if function.family == family]
    return "\n".join([*parts, "## Shared options\n", table(list(SHARED.values()))])


def entry(function: Function) -> str:
    parameters = list(function.parameters.values())
    own = [parameter for parameter in parameters if SHARED.get(parameter.name) is not parameter]
    shared = ", ".join(f"`{parameter.name}`" for parameter in parameters if parameter not in own)
    parts = [f"### {function.name}\n", f"{function.about}\n", f"```sql\n{function.example};\n```\n"]
    if own:
        parts.append(table(own))
    if shared:
        parts.append(f"[Shared options](#shared-options): {shared}.\n")
    return "\n".join(parts)


def table(parameters: list[Parameter]) -> str:
    return "| parameter | takes | default | meaning |\n|---|---|---|---|\n" + "".join(map(row, parameters))


def row(parameter: Parameter) -> str:
    takes = parameter.expected() if isinstance(parameter, Option) else parameter.takes
    value = parameter.default if isinstance(parameter, Option) else None
    default = "required" if parameter.required else "" if value is None else f"`{literal(value)}`"
    return f"| `{parameter.name}` | {takes} | {default} | {parameter.about} |\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

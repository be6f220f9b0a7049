"""Every option that the pages show exists."""

import re
from pathlib import Path

import pytest

from erduck.bridge.declarations import declared

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
OPTIONS = {
    name: {*function.parameters, *(function.for_sources.parameters if function.for_sources else ())}
    for name, function in declared().items()
}
TOKEN = re.compile(r"'[^'\n]*'|(?P<call>\w*)\(|(?P<close>\))|\b(?P<option>\w+) *:=")


def shown_options(page):
    """Each option in a piece of code, with the function whose brackets it stands in, if any."""
    for code in re.findall(r"(?s)```.*?```|``.*?``|`[^`]*`", page):
        if "@table_function" in code:  # it declares a function of its own
            continue
        calls = []
        for token in TOKEN.finditer(code):
            if token["call"] is not None:
                calls.append(token["call"])
            elif token["close"]:
                calls = calls[:-1]
            elif token["option"]:
                yield (calls[-1] if calls else None), token["option"]


def unknown_options(page):
    return [
        (call, option)
        for call, option in shown_options(page)
        if (call is None and option not in set().union(*OPTIONS.values()))
        or (call and call.startswith("er_") and option not in OPTIONS.get(call, ()))
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_option_exists(page):
    assert unknown_options(page.read_text(encoding="utf-8")) == []


def test_a_wrong_option_would_be_found():
    page = "`nope :=`, `k := 1` and ```\ner_dedupe(read_csv('a)', skip := 1),\n relation := 'x', k := 2)\n```"
    assert unknown_options(page) == [(None, "nope"), ("er_dedupe", "relation")]


def test_whatever_takes_previous_takes_inertia():
    assert [name for name, options in OPTIONS.items() if "previous" in options and "inertia" not in options] == []


def test_inertia_holds_a_close_call_in_er_dedupe(con):
    con.execute("INSERT INTO y VALUES ('s', 'Margret Alison', 'Hull')")
    score = con.sql("WITH p AS (SELECT 'r' AS a_id, 's' AS b_id) SELECT score FROM er_score('y', pairs := 'p')")
    threshold = score.fetchall()[0][0] ** 0.9
    con.execute("CREATE TABLE old AS FROM (VALUES ('r', 70), ('s', 70)) t(id, entity_id)")
    kept = "SELECT id FROM er_dedupe('y', previous := 'old', threshold := ?, inertia := ?) WHERE entity_id = 70"
    assert con.execute(kept, [threshold, 2]).fetchall() == [("r",), ("s",)]
    assert con.execute(kept, [threshold, 0]).fetchall() == [("r",)]

"""er_report, as a real browser shows it."""

import os
import shutil

import duckdb
import pytest
from playwright.sync_api import sync_playwright

from erduck.inspection.differences import marked_differences

MARKUP = """<script>document.title = 'ran'</script><img src=x onerror="document.title = 'ran'"></td>&amp;{{ 7 * 7 }}"""
COLUMN = "</text></svg><i>n</i>"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        path = shutil.which("chromium") or playwright.chromium.executable_path
        if not os.path.exists(path):
            pytest.skip("needs Chromium on the PATH, or `playwright install chromium`")
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def shops(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    con.execute(
        f"""CREATE TABLE "<u>crm" AS FROM (VALUES ('<s>1', 'Harwick Engineering Ltd', ?), ('2', 'Lumen Bakery', 'York'),
                                                  ('3', 'Pennine Cycle Works', 'Skipton')) t(id, "{COLUMN}", note)""",
        [MARKUP],
    )
    con.sql(f"""CREATE TABLE billing AS FROM "<u>crm" WHERE id <> '2';
                UPDATE billing SET "{COLUMN}" = 'Penine Cycle Works' WHERE id = '3';
                CREATE VIEW stacked AS FROM "<u>crm" UNION ALL SELECT * REPLACE ('b' || id AS id) FROM billing""")
    return con


@pytest.mark.parametrize("tables", ["""'"<u>crm"', 'billing'""", "'stacked'"])
def test_the_page_is_whole_offline_and_markup_stays_text(shops, browser, tmp_path, tables):
    shops.sql(f"CALL er_report({tables}, path := 'report.html')")
    # Without the page's own content policy, so that escaping alone has to hold.
    page, requests = browser.new_context(offline=True, bypass_csp=True).new_page(), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(address := (tmp_path / "report.html").as_uri())

    assert requests == [address]
    assert page.title() != "ran"
    assert page.locator("script, img, i, s, u").count() == 0
    assert MARKUP in page.locator("#surest td").all_inner_texts()
    assert "<s>1" in page.locator("#surest").inner_text()
    assert page.locator("#matches").inner_text() == "2"
    assert page.locator("#surest mark").all_inner_texts() == ["n"]
    charts = page.locator("svg").all()
    assert len(charts) == 3
    assert all(chart.bounding_box()["height"] > 100 for chart in charts)
    assert "threshold 0.5" in charts[0].text_content()
    assert COLUMN[:10] in charts[1].text_content()


def test_only_an_earlier_report_is_replaced_unasked(shops, tmp_path):
    shops.sql("CREATE VIEW nothing AS FROM billing LIMIT 0; CALL er_report('stacked', path := 'page.html')")
    shops.sql("CALL er_report('nothing', 'billing', 'page.html')")
    assert "nothing linked to billing" in (tmp_path / "page.html").read_text(encoding="utf-8")
    (tmp_path / "data.csv").write_text("id\n1\n")
    with pytest.raises(duckdb.Error, match="not an erduck report"):
        shops.sql("CALL er_report('stacked', path := 'data.csv')")
    assert (tmp_path / "data.csv").read_text() == "id\n1\n"
    shops.sql("CALL er_report('nothing', path := 'data.csv', overwrite := true)")
    assert (tmp_path / "data.csv").read_bytes().startswith(b"<!DOCTYPE html>")


@pytest.mark.parametrize(
    ("statements", "message"),
    [
        ("CALL er_report('stacked', path := 'gone/page.html')", "there is no folder 'gone'"),
        ("CALL er_report('stacked', path := '.')", "is a folder"),
        ("CALL er_report('stacked')", "path must be text"),
        (
            "SET enable_external_access = false; CALL er_report('stacked', path := 'page.html')",
            "enable_external_access",
        ),
    ],
)
def test_a_path_that_cannot_be_used_is_refused(shops, tmp_path, statements, message):
    with pytest.raises(duckdb.Error, match=message):
        shops.sql(statements)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("a", "b", "marked"),
    [
        ("WIECZOREK, Tomasz", "Tomasz Wieczorek", [[], []]),
        ("Margaret Ellison", "Margret Smith", [["a", "Ellison"], ["Smith"]]),
        ("İzmir 64 GB", "İzmir 128 GB", [["64"], ["128"]]),
        ("Leeds", None, [[], []]),
    ],
)
def test_differences_are_marked_without_changing_the_values(a, b, marked):
    sides = marked_differences(a, b)
    assert [[text for text, differs in side if differs] for side in sides] == marked
    assert ["".join(text for text, _ in side) for side in sides] == [a, b or ""]


def test_a_failed_write_leaves_the_earlier_report(shops, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    shops.sql("CALL er_report('stacked', path := 'report.html')")
    earlier = (tmp_path / "report.html").read_bytes()
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(duckdb.Error, match="No space left"):
        shops.sql("CALL er_report('billing', path := 'report.html')")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [earlier]

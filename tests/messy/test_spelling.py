"""The same value, written in another way, is the same evidence."""

import unicodedata

import pytest
from samples import (
    JOBS,
    ROWS,
    SHARED,
    TRUTH,
    create,
    create_customers,
    create_overlapping,
    faker,
    link_scores,
    links,
    people,
    rewrite,
    stacked_links,
)

TEXTS = "COLUMNS(* EXCLUDE (id, born))"


@pytest.mark.parametrize("job", JOBS)
def test_the_clean_tables_are_resolved_without_error(con, job):
    create_customers(con)
    assert job(con) == TRUTH


@pytest.mark.parametrize(
    "spelling",
    [
        f"upper({TEXTS})",
        f"'  ' || replace({TEXTS}, ' ', '   ') || chr(9) || chr(13) || chr(10)",
        f"replace({TEXTS}, ' ', chr(160)) || chr(8203)",
        f"translate({TEXTS}, 'aeounc', 'áèöûñç')",
        f"replace({TEXTS}, 'e', 'e' || chr(769))",
        f"translate({TEXTS}, 'abcde0123456789', 'ａｂｃｄｅ０１２３４５６７８９')",
        f"translate({TEXTS}, '0123456789', '٠١٢٣٤٥٦٧٨٩')",
    ],
    ids=["case", "spaces", "unicode spaces", "accents", "combining accents", "full width", "arabic digits"],
)
def test_case_spaces_and_unicode_forms_change_no_score(con, spelling):
    create_customers(con)
    clean = link_scores(con)
    rewrite(con, "b", f"id, born, {spelling}")
    assert link_scores(con) == clean


def resolve_namesakes(con, job, a_value, b_value):
    """Every name is borne by five people, so that only one other column can tell them apart."""
    rows = people(2 * ROWS)
    rows = [{**row, "name": "{first_name} {last_name}".format(**rows[row["id"] % 60])} for row in rows]
    create_overlapping(con, rows, change=lambda row, rng: row)
    amount = "(phone[:6]::INTEGER / 100)::DECIMAL(9, 2) AS amount"
    for table, value in (("a", a_value), ("b", b_value)):
        rewrite(con, table, f"*, {amount}")
        rewrite(con, table, f"id, name, {value} AS detail")
    return job(con)


DATES = [
    "strftime(born, '%d/%m/%Y')",
    "strftime(born, '%m/%d/%Y')",
    "strftime(born, '%-d %b %Y')",
    "strftime(born, '%B %-d, %Y')",
    "strftime(born, '%-d.%-m.%Y')",
    "strftime(born, '%d-%b-%y')",
    "strftime(born, '%Y%m%d')::INTEGER",
    "strftime(born, '%Y-%m-%dT00:00:00Z')",
    "strftime(born, '%Y年%-m月%-d日')",
    "born::TIMESTAMP",
    "CASE WHEN id % 2 = 0 THEN born::VARCHAR ELSE strftime(born, '%d/%m/%Y') END",
]
POSTCODES = ["zip::INTEGER", "zip::DOUBLE", "zip::DOUBLE::VARCHAR", "zip::DECIMAL(9, 2)"]
PHONES = [
    "format('({}) {}-{}', phone[:3], phone[4:6], phone[7:])",
    "format('{}.{}.{}', phone[:3], phone[4:6], phone[7:])",
    "format('0{} / {} {}', phone[:3], phone[4:6], phone[7:])",
    "format('+1 {} {} {}', phone[:3], phone[4:6], phone[7:])",
    "phone::BIGINT",
    "phone::DOUBLE",
]
AMOUNTS = [
    "translate(format('{:,.2f}', amount::DOUBLE), ',.', '.,')",
    "translate(format('{:,.2f}', amount::DOUBLE), ',.', ' ,') || ' €'",
    "format('${:,.2f}', amount::DOUBLE)",
    "amount::DECIMAL(18, 4)",
]


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        (plain, other)
        for plain, others in {"born": DATES, "zip": POSTCODES, "phone": PHONES, "amount::DOUBLE": AMOUNTS}.items()
        for other in others
    ],
)
def test_another_type_or_spelling_gives_the_same_matches(con, plain, other):
    assert TRUTH <= resolve_namesakes(con, links, plain, other) == resolve_namesakes(con, links, plain, plain)


@pytest.mark.parametrize(
    ("plain", "other"), [("born", DATES[0]), ("born", DATES[2]), ("zip", POSTCODES[1]), ("phone", PHONES[0])]
)
def test_spellings_may_be_mixed_in_one_column(con, plain, other):
    mixed = resolve_namesakes(con, stacked_links, f"{plain}::VARCHAR", f"({other})::VARCHAR")
    assert TRUTH <= mixed == resolve_namesakes(con, stacked_links, plain, plain)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
def test_ambiguous_dates_are_read_in_the_way_that_fits_the_other_table(con, form):
    early = "make_date(year(born), month(born), 1 + day(born) % 12)"
    found = resolve_namesakes(con, links, early, f"strftime({early}, '{form}')")
    assert TRUTH <= found == resolve_namesakes(con, links, early, early)


@pytest.mark.parametrize("job", JOBS)
def test_namesakes_with_other_birth_dates_stay_apart(con, job):
    assert len(resolve_namesakes(con, job, "born", "born") ^ TRUTH) <= 2


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("locale", ["zh_CN", "ja_JP", "ko_KR", "ar_AA", "ru_RU", "el_GR", "hi_IN", "th_TH"])
def test_any_script_is_evidence(con, locale, job):
    fake = faker(3, locale)

    def native(text):
        return "".join(letter for letter in text if letter == " " or not letter.isascii()).strip()

    rows = [
        {
            "id": number,
            "name": native(fake.name()),
            "employer": native(fake.company()),
            "address": native(fake.address()),
        }
        for number in range(2 * ROWS)
    ]

    def change(row, rng):
        name = unicodedata.normalize("NFD", row["name"].upper())
        return {**row, "name": name, "address": row["address"][: -rng.randint(1, 2)]}

    create_overlapping(con, rows, change)
    found = job(con)
    assert len(found & TRUTH) >= SHARED - 2
    assert len(found - TRUTH) <= 2


def test_output_values_are_the_users_own(con):
    a = [{"id": 1, "name": "  Ёлкин  ПЁТР ", "city": "東京都", "note": "N/A"}]
    b = [{"id": 7, "name": "елкин петр", "city": "東京都", "note": ""}]
    create(con, "a", a)
    create(con, "b", b)
    assert con.sql("SELECT l.a, l.b FROM er_link('a', 'b') l").fetchall() == [(a[0], b[0])]
    assert con.sql("SELECT record FROM er_dedupe('a')").fetchall() == [(a[0],)]

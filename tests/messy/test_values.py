"""What each spelling of a value is read as."""

import json
import random

import pyarrow as pa
import pytest

from erduck.options import Options
from erduck.profiles import prepare
from erduck.profiles.columns import read_columns
from erduck.profiles.words import split_words
from erduck.tables import Table


def table(**columns):
    return Table("t", pa.table({name: pa.array(values, pa.string()) for name, values in columns.items()}))


def read(values, name="value"):
    return {column.name: column.texts().to_pylist() for column in read_columns(table(**{name: values}))}


@pytest.mark.parametrize(
    "spellings",
    [
        ["strasse", "Straße", "STRAẞE", " ＳＴＲＡＳＳＥ\u00a0", "stra\u00adße\r\n"],
        ["muller & co", "M&uuml;ller &amp; Co", "<p class='x'>M&#252;ller<br/>&<b> Co</b></p>"],
        ["al <al@example.com> at&t", "Al <al@example.com> AT&T"],
        ["o'brien", "O’Brien", "O´Brien"],
        ["isik", "Işık", "IŞIK", "İşik"],
        ["οδυσσευσ", "Οδυσσεύς", "ΟΔΥΣΣΕΥΣ"],
        ["علي", "علی", "عَلِيّ"],
        ["a b", "a\0b", "á\0b", "a \t b"],
        ["東京 12", "東京　１２", "東京 १२"],
        ["19880305", "1988-03-05", "5 Mar 1988", "March 5th, 1988", "Sat, 05-MAR-88", "1988年3月5日", "5. März 1988"],
        ["19880305 143000", "1988-03-05 14:30:00", "1988-03-05T14:30:00.000Z", "5 Mar 1988 2:30 PM"],
        ["4101", "04101", "4101.0", "'04101", '="04101"'],
        ["1234.5", "1,234.50", "1.234,50", "1 234,5 €", "$1,234.50", "1'234.50 CHF"],
        ["-12.5", "(12.50)", "-$12.50", "12.50-", "−12,5"],
        ["1134960172", "0113 496 0172", "+44 113 496 0172", "+44 (0)113 496-0172", "0044 113 4960172"],
        ["4155550100x12", "(415) 555-0100 ext. 12", "+1-415-555-0100x12"],
    ],
    ids=lambda spellings: spellings[1].encode("ascii", "ignore").decode(),
)
def test_spellings_of_one_value(spellings):
    assert read(spellings) == {"value": spellings[:1] * len(spellings)}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["05/03/1988", "25/03/1988"], ["19880305", "19880325"]),
        (["05/03/1988", "03/25/1988"], ["19880503", "19880325"]),
        (["05/03/1988", "1988-05-03"], ["19880503", "19880503"]),
        (["05/03/1988", "25/03/1988", "26/03/1988", "03/27/1988"], ["19880305", "19880325", "19880326", "19880327"]),
        (["1.234", "1.234.567"], ["1234", "1234567"]),
        (["1.234", "0.5"], ["1.234", "0.5"]),
        (["51.5074, -0.1278", "48.8566, 2.3522"], ["51.5074 -0.1278", "48.8566 2.3522"]),
        (
            ["1900-01-01", "01/01/1900", "9999-12-31 00:00:00", "none@none.com", "XXX-XX-XXXX", "Nancy"],
            [None] * 5 + ["nancy"],
        ),
    ],
)
def test_a_column_decides_how_its_values_are_read(values, expected):
    assert read(values) == {"value": expected}


def test_day_numbers_are_dates_only_under_the_name_of_a_date():
    assert read(["32207", "45292"], "Birth Date") == {"Birth Date": ["19880305", "20240101"]}
    assert read(["32207", "45292"], "zip") == {"zip": ["32207", "45292"]}


def test_a_country_code_stays_if_the_other_table_has_it_without_the_plus():
    task = prepare(
        table(tel=["+44 113 496 0172", "+1 415 555 0100"]), table(tel=["441134960172", "14155550100"]), Options()
    )
    assert task.texts("a") == task.texts("b")


def test_a_plus_sign_tells_names_apart():
    words = split_words(pa.array(["s21", "s21+"], pa.large_string()))
    assert list(words.value_starts) == [0, 2, 5]


def test_the_items_of_a_list_are_read_one_by_one():
    assert read(['["(415) 555-0100", "N/A", "212.555.0111"]', "[]"]) == {"value": ["4155550100; 2125550111", None]}


def test_json_may_have_gaps_and_escapes():
    values = [json.dumps({"name": "Zoë", "home": {"zip": "04101"}}, indent=1), "", '{"name": "Al"}']
    assert read(values) == {"value.name": ["zoe", None, "al"], "value.home.zip": ["4101", None, None]}


def test_json_that_was_cut_short_is_not_taken_for_deep_nesting():
    values = [f'{{"tags": [{{"name": "tag{number}"}}' for number in range(300)]
    assert read(values)["value"][7] == "tag7"


def test_keys_that_are_data_do_not_become_columns():
    values = [json.dumps({"name": f"n{number}"} | ({f"key{number}": 1} if number % 2 else {})) for number in range(600)]
    assert list(read(values)) == ["value"]


PIECES = [
    *"{}[]\":,.-+/()' \\\0\n0123456789xé٣年€",
    *['{"a":', '["', '"]', "null", "1988", "03", "31", "mar", "12:30", "pm", "+44 ", "usd", "1e9", "\\ud800", "9" * 30],
]
SEEDS = [
    '{"a": [1, {"b": "c"}]}',
    '["x", "y"]',
    "5 Mar 1988 2:30 pm",
    "05/03/1988",
    "1.234,50",
    "+44 113 496 0172",
    "32207",
]


@pytest.mark.parametrize("seed", SEEDS)
def test_damaged_values_are_read_without_error(seed):
    rng = random.Random(seed)

    def damaged():
        at = rng.randrange(len(seed) + 1)
        return seed[:at] + "".join(rng.choices(PIECES, k=rng.randint(0, 2))) + seed[at + rng.randint(0, 2) :]

    for _ in range(15):
        values = [seed, *(damaged() for _ in range(rng.choice([1, 3, 30])))]
        task = prepare(table(date=values), table(date=values[::-1]), Options())
        assert task.a_records[0] >= 0
        assert task.a_count == task.b_count


def test_contact_columns_are_pooled_only_where_values_cross():
    first, second = ["4155550100", "2125550111", "3125550122"], ["2125550111", "6175550133", "7135550144"]

    def fields(**columns):
        return sorted(field.a_columns for field in prepare(table(**columns), None, Options()).fields)

    assert fields(phone=first, mobile=second) == [("mobile", "phone")]
    assert fields(phone=first, mobile=[number[::-1] for number in second]) == [("mobile",), ("phone",)]
    assert fields(payer=first, payee=second) == [("payee",), ("payer",)]


def test_usual_names_align_columns_that_share_no_value():
    a = table(Surname=["Okafor", "Li"], DOB=["1961-04-17", "1990-01-02"], Town=["Leeds", "Bad Salzuflen"])
    b = table(city=["Rio de Janeiro"], last_name=["Featherstonehaugh"], birth_date=["2001-12-25"])
    pairs = {field.a_columns + field.b_columns for field in prepare(a, b, Options()).fields}
    assert pairs == {("Surname", "last_name"), ("DOB", "birth_date"), ("Town", "city")}

"""Ordinary shapes of table, under default options: which fields matter and how many matches a row has both vary."""

import datetime
import random

import pytest
from samples import clusters, coined, create, mistakes, mistyped, people, two_tables

TOWNS = "Leeds York Derby Stroud Ely Bath Hull Truro Wells Ripon".split()


@pytest.fixture
def rng():
    return random.Random(4)


def day(rng, days):
    return datetime.date(2024, 12, 31) - datetime.timedelta(rng.randrange(days))


def full_name(row):
    return f"{row['first_name']} {row['last_name']}"


def test_a_shared_account_manager_does_not_join_companies(con, rng):
    managers = [full_name(row) for row in people(4)]
    rows = [
        {"is": name, "account": name + ending, "manager": managers[number % 4]}
        for number, name in enumerate(coined(rng, 40))
        for ending in ("", " Ltd", " Ltd.")
    ]
    assert mistakes(con, rows) == (0, 0)


def test_many_statement_lines_find_their_vendor(con, rng):
    names = coined(rng, 1500)
    vendors = [{"is": name, "vendor": f"{name} {rng.choice(['Ltd', 'PLC', 'Group Ltd'])}"} for name in names]
    lines = [
        {"is": n, "text": f"CARD {n} {rng.randrange(10**5)} {rng.choice(TOWNS)}"}
        for n in rng.choices(names[:20], k=300)
    ]
    wrong, missed = mistakes(con, lines, vendors)
    assert wrong <= 0.02 and missed <= 0.05


def test_a_few_listed_names_are_found_in_a_large_batch(con, rng):
    words = coined(rng, 4000)
    listed = [{"is": n, "name": f"{words[n]}, {words[-n - 1]}", "born": day(rng, 20_000)} for n in range(2000)]
    batch = [{"is": n, "name": f"{words[-n - 1]} {words[n]}"} for n in range(5)]
    batch += [{"is": -1, "name": full_name(row)} for row in people(1000)]
    assert mistakes(con, batch, listed) == (0, 0)


def test_a_vendor_that_is_not_listed_has_no_link(con, rng):
    names = coined(rng, 2000)
    vendors = [{"is": name, "name": f"{name} {'Roofing ' * (name == names[7])}Ltd"} for name in names]
    assert mistakes(
        con, [*({"is": n, "who": n} for n in names[:3]), {"is": "", "who": "Daves Roofing Ltd"}], vendors
    ) == (0, 0)


def test_a_yearly_panel_has_one_entity_per_firm(con, rng):
    rows = []
    for name, home in zip(coined(rng, 300), people(300), strict=True):
        staff, trade = rng.lognormvariate(5, 1.5), rng.randrange(12)
        for year in range(rng.randint(2012, 2019), 2024):
            staff *= rng.uniform(0.8, 1.25)
            firm = {"firm": f"{name} Trading Ltd", "street": home["street"], "town": home["city"], "trade": trade}
            rows.append(
                {"is": name, **firm, "year": year, "staff": round(staff), "sales": round(staff * rng.uniform(5e4, 9e4))}
            )
    wrong, missed = mistakes(con, rows)
    assert wrong <= 0.01 and missed <= 0.02


def orders(rng):
    goods = [(name, rng.randrange(200, 9000) / 100) for name in coined(rng, 40)]
    buyers = [people(150)[int(rng.random() ** 2 * 150)] for _ in range(2000)]
    return [
        {"is": buyer["id"], "buyer": full_name(buyer), "mail": buyer["email"], "street": buyer["street"]}
        | dict(zip(("item", "price"), rng.choice(goods), strict=True), on=day(rng, 365))
        for buyer in buyers
    ]


def test_orders_are_read_as_their_customers_and_stderr_says_so(con, rng, capfd):
    wrong, missed = mistakes(con, orders(rng))
    assert wrong <= 0.01 and missed <= 0.01
    (line,) = [line for line in capfd.readouterr().err.splitlines() if "not identifying" in line]
    assert all(word in line for word in ("'item'", "'price'", "'on'", "columns :="))
    assert "'buyer'" not in line


def test_naming_every_column_gives_the_other_reading(con, rng):
    rows = [{"id": number} | row for number, row in enumerate(orders(rng))]
    create(con, "t", rows + [row | {"id": row["id"] + 5000} for row in rows[:100]])
    found = clusters(con, "'t', columns := ['buyer', 'mail', 'street', 'item', 'price', 'on']")
    assert sum(frozenset({number, number + 5000}) in found for number in range(100)) >= 95
    assert sum(map(len, found)) <= 260


def test_overlapping_statements_repeat_payments_not_payees(con, rng):
    payees = coined(rng, 30)
    rows = [
        {"is": n, "on": day(rng, 365), "to": rng.choice(payees), "sum": rng.randrange(100, 20_000) / 100}
        for n in range(300)
    ]
    wrong, missed = mistakes(con, rows + rows[200:])
    assert wrong <= 0.03 and missed == 0


def test_the_same_words_in_other_columns_are_another_row(con):
    assert mistakes(con, [{"is": (x, y), "start": x, "end": y} for x in TOWNS for y in TOWNS if x != y]) == (0, 0)


def test_rows_of_common_values_match_only_as_a_whole(con, rng):
    wrong, missed = mistakes(con, *two_tables([{f"q{k}": rng.randrange(4) for k in range(24)} for _ in range(2000)]))
    assert wrong <= 0.01 and missed == 0


def test_near_copies_beyond_the_search_are_one_entity(con, rng):
    others = [
        {"is": row["id"], "name": full_name(row), "street": row["street"], "born": row["born"]} for row in people(2000)
    ]
    born = datetime.date(1964, 8, 2)
    copies = [
        {
            "is": -1,
            "name": mistyped("Bartholomew Nakagawa", rng),
            "street": mistyped("Whitethorn Crescent", rng),
            "born": born,
        }
        for _ in range(700)
    ]
    wrong, missed = mistakes(con, others + copies)
    assert wrong <= 0.001 and missed <= 0.01


@pytest.mark.parametrize("column", ["created_at", "ticket"])
def test_a_column_that_looks_like_bookkeeping_counts_if_it_identifies(con, rng, column):
    values = [
        datetime.date(2020, 1, 1) + datetime.timedelta(3 * n) if column == "created_at" else f"T{n + 1}"
        for n in range(450)
    ]
    wrong, missed = mistakes(
        con, *two_tables([{column: v, "town": rng.choice(TOWNS), "desk": rng.choice("ABC")} for v in values])
    )
    assert wrong <= 0.03 and missed <= 0.01


def test_an_irrelevant_text_column_costs_next_to_nothing(con, rng):
    words = coined(rng, 20_000)
    firms = [{"name": f"{name} Works", "town": rng.choice(TOWNS)} for name in words[:900]]
    sides = two_tables(firms, lambda row: row | {"name": mistyped(row["name"], rng) + " PLC"})
    wrong, missed = mistakes(
        con, *([row | {"remark": " ".join(rng.sample(words, 10))} for row in side] for side in sides)
    )
    assert wrong <= 0.03 and missed <= 0.03


def test_namesakes_are_told_apart_by_a_date_in_three_columns(con, rng):
    names, rows = people(40), []
    for number in range(3000):
        born, given, family = day(rng, 22_000), rng.choice(names)["first_name"], rng.choice(names)["last_name"]
        rows.append({"is": number, "v": given, "w": family + "son", "x": born.day, "y": born.month, "z": born.year})
    wrong, missed = mistakes(con, rows + [row | {"w": mistyped(row["w"], rng)} for row in rows[:300]])
    assert wrong <= 0.1 and missed <= 0.05
    assert ("z, y, x", "date") in con.sql("SELECT a_column, kind FROM er_columns('a')").fetchall()


def test_rows_with_only_a_town_stay_single(con, rng):
    towns = coined(rng, 300)
    rows = [
        {"is": row["id"], "name": full_name(row), "street": row["street"], "born": row["born"]} for row in people(240)
    ]
    rows = [
        (row if row["is"] % 3 else dict.fromkeys(row) | {"is": row["is"]}) | {"town": rng.choice(towns)} for row in rows
    ]
    assert mistakes(con, rows)[0] <= 2

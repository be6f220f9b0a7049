"""An index reads its rules' columns as it did at the fit, whatever else is in a batch."""

import duckdb
import pytest

OTHERS = "SELECT range + 10 AS id, md5(range::TEXT)[:10] AS name, {} AS own FROM range({})"
SIZES = pytest.mark.parametrize("others", [3, 1500], ids=["fitted again", "in segments"])


def rows(*values):
    return f"FROM (VALUES {', '.join(map(str, values))}) v(id, name, own)"


def found(con, *values):
    return con.sql(f"WITH q AS ({rows(*values)}) SELECT a_id, b_id::INT FROM er_lookup('q', 'i', k := 9)").fetchall()


def added(con, query):
    con.sql(f"WITH new AS ({query}) FROM er_index_add('i', 'new')").fetchall()
    return dict(con.sql("SELECT id::INT, entity_id FROM er_index_entities('i')").fetchall())


@SIZES
@pytest.mark.parametrize("rule", ["agree := ['own']", "near := {own: 2}", "exact := ['own']"])
def test_day_and_month_keep_their_order(con, rule, others):
    con.sql(f"""CREATE TABLE t AS {OTHERS.format("'01/25/1990'", others)}
                UNION ALL {rows((1, "Ann Leigh", "03/04/2001"))};
                CALL er_index('i', 't', entities := true, {rule})""")
    assert found(con, (1, "Ann Leigh", "2001-04-03"), (2, "Ann Leigh", "2001-03-04")) == [(2, 1)]
    assert found(con, (1, "Ann Leigh", "04/03/2001"), (2, "Ann Leigh", "03/04/2001")) == [(2, 1)]
    assert found(con, (1, "Ann Leigh", "04/03/2001"), (2, "Bo Reyes", "25/12/2001")) == [(1, 1)]
    con.sql("CREATE VIEW telling AS FROM t WHERE id BETWEEN 10 AND 12; CALL er_index_remove('i', 'telling')")
    entity = added(con, rows((2, "Ann Leigh", "2001-04-03"), (3, "Ann Leigh", "2001-03-04")))
    assert entity[1] == entity[3] != entity[2]
    with pytest.raises(duckdb.Error, match=r"'own' as day first, and the index 'i' as month first"):
        added(con, rows((4, "Ann Leigh", "04/03/2001"), (5, "Bo Reyes", "25/12/2001")))


@SIZES
def test_added_rows_may_be_the_first_to_show_an_order(con, others):
    con.sql(f"""CREATE TABLE t AS {OTHERS.format("'1990-01-25'", others)}
                UNION ALL {rows((1, "Ann Leigh", "2001-03-04"))};
                CALL er_index('i', 't', entities := true, agree := ['own'])""")
    entity = added(con, rows((2, "Ann Leigh", "03/04/2001"), (3, "Bo Reyes", "12/25/2001")))
    assert entity[1] == entity[2]


@pytest.mark.parametrize(
    ("one", "other"),
    [("10.1.11.5", "10.11.1.5"), ("+33 612345679", "+34 612345679"), ("aB3xK9", "Ab3Xk9"), ("US", "NA")],
)
@pytest.mark.parametrize("rule", ["agree", "exact"])
def test_different_keys_stay_apart(con, rule, one, other):
    con.sql(f"""CREATE TABLE t AS {OTHERS.format(repr(one), 1200)} UNION ALL {rows((1, "Ann Leigh", one))};
                CALL er_index('i', 't', entities := true, {rule} := ['own'])""")
    assert found(con, (1, "Ann Leigh", other), (2, "Ann Leigh", one)) == [(2, 1)]
    entity = added(con, rows((2, "Ann Leigh", other), (3, "Ann Leigh", one)))
    assert entity[1] == entity[3] != entity[2]


def test_a_number_with_no_calling_code_is_found_whatever_else_is_asked(con):
    con.sql(f"""CREATE TABLE t AS {rows((1, "Ann Leigh", "+33 612345679"), (2, "Bo Reyes", "+33 698765432"))};
                CALL er_index('i', 't', identify := ['own'])""")
    assert found(con, (1, "Cy Park", "06 12 34 56 79"), (2, "Di Novak", "+34 612345679")) == [(1, 1)]


@SIZES
def test_a_filler_identifies_nobody_even_if_it_comes_later(con, capsys, others):
    con.sql(f"""CREATE TABLE t AS {OTHERS.format("if(range < 3, 'pending', 'K' || range * 7)", others + 20)};
                CALL er_index('i', 't', entities := true, identify := ['own'])""")
    assert len(found(con, (1, "Ann Leigh", "pending"))) == 3
    entity = added(con, "SELECT range + 9000 AS id, md5('x' || range)[:10] AS name, 'pending' AS own FROM range(100)")
    assert len(set(entity.values())) == len(entity)
    assert capsys.readouterr().err.count("passes over 'pending' (103 rows)") == 1
    assert found(con, (1, "Ann Leigh", "pending"), (2, "Bo Reyes", "k 70")) == [(2, 20)]

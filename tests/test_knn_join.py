"""er_knn_join against brute force."""

import random
from collections import Counter

import pyarrow as pa
import pytest

METRICS = {
    "cosine": lambda shared, x, y: shared / (x * y) ** 0.5,
    "dice": lambda shared, x, y: 2 * shared / (x + y),
    "jaccard": lambda shared, x, y: shared / (x + y - shared),
}


def create_texts(con, name, count, rng):
    """Few letters, so that grams repeat and similarities tie."""
    texts = [" ".join("".join(rng.choices("bcdж", k=rng.randint(2, 6))) for _ in range(3)) for _ in range(count)]
    con.register(name, pa.table({"id": range(count), "text": texts}))
    return texts


def brute_force(queries, indexed, q, k, metric, multiset, within=False):
    def grams(text):
        found = [text[at : at + q] for at in range(len(text) - q + 1)]
        return Counter(found if multiset else set(found))

    expected = []
    for x, mine in enumerate(map(grams, queries)):
        similar = [
            (-round(METRICS[metric]((mine & theirs).total(), mine.total(), theirs.total()), 9), y)
            for y, theirs in enumerate(map(grams, indexed))
            if mine & theirs and not (within and x == y)
        ]
        best = enumerate(sorted(similar)[:k], 1)
        expected += [(x, y, pytest.approx(-similarity, abs=1e-6), rank) for rank, (similarity, y) in best]
    return expected


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(6))
def test_the_join_is_exact(con, metric, seed):
    rng = random.Random(seed)
    a, b = create_texts(con, "a", 40, rng), create_texts(con, "b", 60, rng)
    q, k, multiset = rng.randint(2, 5), rng.choice([1, 3, 100]), seed % 2 == 0
    options = f"q := {q}, k := {k}, metric := '{metric}', multiset := {multiset}, prep := false"

    def join(arguments, query="a_id", other="b_id"):
        select = f"SELECT {query}, {other}, similarity, rank FROM er_knn_join({arguments}, {options})"
        return con.sql(f"{select} ORDER BY {query}, rank").fetchall()

    assert join("'a', 'b'") == brute_force(a, b, q, k, metric, multiset)
    assert join("'a', 'b', index := 'smaller'", "b_id", "a_id") == brute_force(b, a, q, k, metric, multiset)
    assert join("'a'") == brute_force(a, a, q, k, metric, multiset, within=True)


def test_prep_drops_stop_words_and_stems(con):
    con.execute("CREATE TABLE a AS SELECT 'the running of horses' t; CREATE TABLE b AS SELECT 'horses running' t")
    query = "SELECT similarity FROM er_knn_join('a', 'b', q := 1, prep := {})"
    assert con.sql(query.format("true")).fetchall() == [(1.0,)]
    assert con.sql(query.format("false")).fetchall()[0][0] < 0.9


def test_a_budget_reads_the_rarest_tokens_first(con):
    con.execute("CREATE TABLE t AS SELECT range AS id, 'common words ' || md5(range::TEXT) AS t FROM range(3000)")
    found = con.sql("SELECT a_id, b_id, similarity FROM er_knn_join('t', 't', k := 1, budget := 100)").fetchall()
    assert [(a, b) for a, b, _ in sorted(found)] == [(number, number) for number in range(3000)]
    assert max(similarity for *_, similarity in found) < 1  # the common tokens were left unread

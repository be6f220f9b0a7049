"""Screens names against a list with aliases, and shows each name's five best hits with their reasons."""

import os
import tempfile

import erduck

# All the names are made up.
LISTED = [
    ("Radomir Vasilenko", ["Rado Vasylenko", "The Ferryman"], "1968-03-14"),
    ("Ilse Marchetti-Obuya", ["Elsa Marchetti", "Ilsa Obuya"], "1975-11-02"),
    ("Kemal Tarkhanov", ["Kamil Tarhanov"], "1981-07-23"),
    ("Radomir Petrakis", [], "1990-01-30"),
    ("Oksana Vasilenko", ["Oxana Wasilenko"], "1972-09-09"),
    ("Dorian Achterberg", ["Dorian Berg", "D. A. Bergman"], "1959-05-17"),
    ("Elsa Tarkhanova", [], "1984-12-05"),
    ("Radomir Tarkhanov", ["Rado Tarhan"], "1963-06-28"),
    ("Benedikt Marchetti", ["Ben Marchetti"], "1970-02-11"),
]
CUSTOMERS = ["Radomir Vasylenko", "Elsa Marchetti", "Priya Raman"]

with tempfile.TemporaryDirectory() as folder, erduck.connect() as con:
    os.environ["ERDUCK_HOME"] = folder  # leave this out to keep the index
    con.execute("CREATE TABLE watch_list (id INTEGER, name TEXT, aliases TEXT[], born DATE)")
    con.executemany("INSERT INTO watch_list VALUES (?, ?, ?, ?)", [(n, *row) for n, row in enumerate(LISTED, 1)])
    con.execute("CREATE TABLE customers AS SELECT unnest(?) AS name", [CUSTOMERS])
    con.execute("CALL er_index('watch', 'watch_list')")

    con.execute("CREATE TABLE hits AS FROM er_lookup('customers', 'watch', k := 5, threshold := 0)")
    con.sql("""
        SELECT hits.a.name AS customer, rank, round(hits.score, 2) AS score,
               string_agg(format('{} "{}" {:+.1f}', field, b_value, effect), ', ' ORDER BY effect DESC) AS reasons
        FROM hits JOIN er_explain('customers', pairs := 'hits', lookup := 'watch') USING (a_id, b_id)
        WHERE b_value IS NOT NULL AND field <> 'born'
        GROUP BY ALL ORDER BY customer, rank
    """).show(max_width=160)

"""Growth at ten times the size"""

import sys
from collections.abc import Iterator
from typing import NamedTuple

import duckdb

from benchmarks.speed.measure import Bench, Row, Usage, literal

# `entity` is shared by the two rows of a match. `draw` gives the same word for both, except one time in ten.
_MACROS = """
    CREATE MACRO word(n) AS translate(left(md5(n::VARCHAR), 4 + (n % 5)::INT), '0123456789', 'ilmnorstuv');
    CREATE MACRO zipf(n, vocabulary) AS pow(vocabulary, n % 1000003 / 1000003)::BIGINT;
    CREATE MACRO draw(id, entity, place, vocabulary) AS
        word(zipf(hash(IF(hash(id * 100003 + place) % 10 = 0, -1 - id, entity) * 1000003 + place), vocabulary));
    CREATE MACRO text(id, entity, words) AS
        array_to_string(list_transform(range(words), lambda place: draw(id, entity, place, 50000)), ' ');
"""

# Start-up would hide the growth, so a small job goes first and is not timed.
_TIMED_JOB = """
import sys, time, erduck
con = erduck.connect()
con.execute("SET enable_progress_bar = false; " + sys.argv[1])
started = time.process_time()
con.execute(sys.argv[2])
print(time.process_time() - started)
"""


class Shape(NamedTuple):
    rows: int
    columns: str


def table(bench: Bench) -> Iterator[Row]:
    rows = bench.rows // 500
    cases = {
        "rows, with texts of 300 words": [Shape(n, "text(id, entity, 300) AS body") for n in (rows, 10 * rows)],
        "rows, with 100 columns": [Shape(n, _columns(100)) for n in (rows, 10 * rows)],
        "rows, with skewed values": [Shape(n, _skewed()) for n in (10 * rows, 100 * rows)],
        "columns, 100 to 1,000": [Shape(rows, _columns(n)) for n in (100, 1000)],
        "cell length, 100 kB to 1 MB": [Shape(10, f"text(id, entity, {n}) AS body") for n in (15_000, 150_000)],
    }
    for case, shapes in cases.items():
        small, large = (_measure(bench, shape) for shape in shapes)
        yield {
            "ten times the": case,
            "rows per table": " to ".join(dict.fromkeys(f"{shape.rows:,}" for shape in shapes)),
            "CPU s": f"{small.cpu:.2f} to {large.cpu:.2f}",
            "peak MB": f"{small.peak_mb:,.0f} to {large.peak_mb:,.0f}",
            "CPU ratio": f"{large.cpu / small.cpu:.1f}",
        }


def _columns(count: int) -> str:
    return ", ".join(f"draw(id, entity, {place}, {10 ** (1 + place % 5)}) AS c{place}" for place in range(count))


def _skewed() -> str:
    """Half of the rows have one surname, one city and one phone."""
    crowded = [f"IF(entity % 2 = 0, 'same{n}', draw(id, entity, {n}, 100000)) AS c{n}" for n in range(3)]
    return ", ".join([*crowded, "draw(id, entity, 3, 1000) AS c3", "text(id, entity, 3) AS c4"])


def _measure(bench: Bench, shape: Shape) -> Usage:
    """Link two tables that share half of their entities."""
    task = bench.work / "growth"
    task.mkdir(exist_ok=True)
    with duckdb.connect() as con:
        con.execute(f"{_MACROS} CREATE VIEW numbers AS FROM range({shape.rows})")
        for number, side in enumerate("ab"):
            entities = f"SELECT 2 * range + {number} AS id, range + {number * shape.rows // 2} AS entity FROM numbers"
            con.execute(f"COPY (SELECT id, {shape.columns} FROM ({entities})) TO {literal(task / f'{side}.parquet')}")
    usage = bench.median([sys.executable, "-c", _TIMED_JOB, bench.job(bench.people(100)), bench.job(task)])
    return usage._replace(cpu=float(usage.output.split()[-1]))

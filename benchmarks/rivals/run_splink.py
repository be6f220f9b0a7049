"""Run Splink on DuckDB on a task, without labels.

Usage: python run_splink.py TASK_FOLDER OUT.parquet

Known schemas get a hand-written model; any other gets one built from the column types.
"""

import sys
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from typing import Any

import duckdb
import splink.comparison_level_library as cll
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on
from splink.internals.exceptions import EMTrainingException

LINK_THRESHOLD = 0.5
CLUSTER_THRESHOLD = 0.95  # as in Splink's dedupe examples: one weak link joins two whole clusters


@dataclass
class Model:
    comparisons: list[Any]
    blocking: list[Any]  # rules that generate the pairs to score
    training: list[Any]  # one round of EM for each rule
    certain: list[Any]  # rules that admit few false matches, for the prior; empty if there are none
    recall: float = 0.7  # share of the matches that `certain` is taken to find


def on(*keys: str) -> list[Any]:
    """One blocking rule for each key; a key joins its columns with '+'."""
    return [block_on(*key.split("+")) for key in keys]


def levels(column: str, *middle: Any) -> Any:
    exact = cll.ExactMatchLevel(column, term_frequency_adjustments=True)
    return cl.CustomComparison([cll.NullLevel(column), exact, *middle, cll.ElseLevel()], column)


def code(column: str) -> Any:
    two_edits = cll.LevenshteinLevel(column, 2)
    transposed = cll.And(two_edits, cll.DamerauLevenshteinLevel(column, 1))  # the cheap test goes first
    return levels(column, cll.LevenshteinLevel(column, 1), transposed, two_edits)


def name(column: str, swapped_with: str | None = None) -> Any:
    typo = cll.Or(cll.JaroWinklerLevel(column, 0.92), cll.LevenshteinLevel(column, 1))
    swap = [cll.CustomLevel(f"{column}_l = {swapped_with}_r")] if swapped_with else []
    return levels(column, typo, *swap, cll.JaroWinklerLevel(column, 0.8))


def addressed_people(has_number: bool) -> Model:
    """The address is one comparison, as its parts are correlated; EM blocks keep households apart."""
    place = cll.Or(cll.ExactMatchLevel("postcode"), cll.JaroWinklerLevel("suburb", 0.9))
    street = cll.JaroWinklerLevel("address_1", 0.92)
    house = cll.And(cll.ExactMatchLevel("street_number"), cll.Or(place, street))
    missing = cll.And(*map(cll.NullLevel, ["address_1", "suburb", "postcode"]))
    address = cl.CustomComparison([missing, cll.And(place, street), house, place, street, cll.ElseLevel()], "address")
    born = "date_of_birth"
    model = Model(
        [name("given_name", "surname"), name("surname", "given_name"), code(born), address],
        on(*(f"{born}+{other}" for other in ["given_name", "surname", "postcode", "suburb", "address_1"]))
        + on("address_1+suburb", "address_1+postcode", "surname+suburb", "surname+postcode")
        + on("given_name+surname+state", "given_name+street_number+postcode", "surname+street_number+address_1"),
        on(born, "given_name+address_1+postcode"),
        on(f"given_name+surname+{born}", f"{born}+address_1+postcode"),
    )
    if has_number:
        model.comparisons.append(code("soc_sec_id"))
        model.blocking += on("soc_sec_id", born, "given_name+surname", "postcode")
    return model


def people_with_email() -> Model:
    born = cl.DateOfBirthComparison("dob", input_is_string=True)
    return Model(
        [name("first_name", "surname"), name("surname", "first_name"), born, name("city"), cl.EmailComparison("email")],
        on("first_name", "surname", "dob", "email", "city"),
        on("first_name+surname", "dob", "email"),
        on("first_name+surname+dob", "email"),
    )


def historical_people() -> Model:
    born = cl.DateOfBirthComparison("dob", input_is_string=True)
    others = [cl.PostcodeComparison("postcode_fake"), levels("birth_place"), levels("occupation")]
    return Model(
        [name("first_name"), name("surname"), born, *others],
        on("first_name+surname", "surname+dob", "first_name+dob", "postcode_fake", "dob+birth_place")
        + on("surname+birth_place", "surname+occupation", "first_name+birth_place", "dob+occupation"),
        on("first_name+surname", "dob+birth_place"),
        on("first_name+surname+dob", "postcode_fake+surname", "postcode_fake+dob"),
        recall=0.6,
    )


def payments() -> Model:
    """Money arrives in b on or after the day it left a, less a fee."""
    delay = "transaction_date_r - transaction_date_l"
    soon = "r.transaction_date - l.transaction_date BETWEEN 0 AND 30"
    close = "l.amount / r.amount BETWEEN 0.7 AND 1.3"
    days = [cll.CustomLevel(f"{delay} BETWEEN 0 AND {most}") for most in (1, 4, 10, 30)]
    return Model(
        [
            levels("amount", *(cll.PercentageDifferenceLevel("amount", share) for share in (0.01, 0.03, 0.1, 0.3))),
            cl.LevenshteinAtThresholds("memo", [2, 6, 10]),
            cl.CustomComparison([cll.NullLevel("transaction_date"), *days, cll.ElseLevel()], "transaction_date"),
        ],
        [
            f"left(l.memo, 3) = left(r.memo, 3) AND {soon} AND {close}",
            f"l.amount = r.amount AND {soon}",
            *on("left(memo, 9)"),
        ],
        on("memo", "amount"),
        [],
    )


def value(con: duckdb.DuckDBPyConnection, query: str) -> Any:
    return con.sql(query).fetchall()[0][0]


def comparable_columns(con: duckdb.DuckDBPyConnection, tables: list[str]) -> list[str]:
    """Rewrite the tables to their shared columns, and return the most varied."""
    first, last = (con.table(table).columns for table in (tables[0], tables[-1]))
    shared = [(column, column) for column in first if column in last and column != "id"]
    if len(first) == len(last):
        shared += zip((c for c in first if c not in last), (c for c in last if c not in first), strict=False)
    for side, table in enumerate(tables):
        renamed = "".join(f', "{pair[side]}"::VARCHAR AS c{n}' for n, pair in enumerate(shared))
        con.sql(f"CREATE OR REPLACE TABLE {table} AS SELECT id{renamed} FROM {table}")
    con.sql("CREATE VIEW everyone AS " + " UNION ALL BY NAME ".join(f"FROM {table}" for table in tables))
    variety = {f"c{n}": value(con, f"SELECT count(DISTINCT c{n}) FROM everyone") for n in range(len(shared))}
    filled = [c for c in variety if all(value(con, f"SELECT count({c}) / count(*) FROM {t}") > 0.1 for t in tables)]
    columns = sorted((c for c in filled if variety[c] > 1), key=lambda c: -variety[c])[:6]
    if len(columns) < 2:
        sys.exit("Splink does not apply: it needs at least two comparable columns.")
    return columns


def by_column_type(con: duckdb.DuckDBPyConnection, tables: list[str]) -> Model:
    """Clean the shared columns, and compare and block by what they hold."""
    columns, rows = comparable_columns(con, tables), value(con, "SELECT count(*) FROM everyone")

    def derive(column: str, expression: str) -> None:
        for table in tables:
            kept = f"COLUMNS(lambda c: c != '{column}')"
            con.sql(f"CREATE OR REPLACE TABLE {table} AS SELECT {kept}, {expression} AS {column} FROM {table}")

    def affordable(*key: str) -> bool:
        known = " AND ".join(f"{c} IS NOT NULL" for c in key)
        sizes = f"SELECT count(*) AS n FROM everyone WHERE {known} GROUP BY {', '.join(key)}"
        return bool(value(con, f"SELECT coalesce(sum(n * n), 0) FROM ({sizes})") <= max(50 * rows, 500_000))

    model = Model([], [], [], [])
    for c in columns:
        number = f"TRY_CAST(trim({c}, '$ ') AS DOUBLE)"
        numeric = value(con, f"SELECT count({number}) / count({c}) FROM everyone") > 0.9
        decimal = numeric and value(con, f"SELECT avg(({number} % 1 != 0)::INT) FROM everyone") > 0.2
        words = rf"nullif(trim(regexp_replace(lower({c}), '[^\pL\pN]+', ' ', 'g')), '')"
        derive(c, f"abs({number})" if decimal else rf"regexp_replace({c}, '\.0$', '')" if numeric else words)
        loose = f"round({c}, 1)" if decimal else c if numeric else f"left({c}, 5)"
        key = next(filter(affordable, [loose, c]), None)
        training: Any = block_on(key) if key else None
        model.blocking += [training] if key else []
        if decimal:
            model.comparisons.append(levels(c, *(cll.PercentageDifferenceLevel(c, p) for p in (0.001, 0.02, 0.25))))
        elif numeric:
            model.comparisons.append(levels(c, cll.LevenshteinLevel(c, 1)))
        elif value(con, f"SELECT avg(len(split({c}, ' '))) FROM everyone") < 2.5:
            model.comparisons.append(name(c))
        else:
            derive(f"{c}_words", f"list_distinct(split({c}, ' '))")
            left, right = f"{c}_words_l", f"{c}_words_r"
            overlap = f"len(list_intersect({left}, {right})) / sqrt(len({left}) * len({right}))"
            model.comparisons.append(levels(c, *(cll.CustomLevel(f"{overlap} >= {p}") for p in (0.8, 0.6, 0.4, 0.2))))
            if c in columns[:2]:  # block on the three rarest words that some other row has too
                counts = f"SELECT word, count(*) AS n FROM everyone, unnest({c}_words) t(word) GROUP BY word"
                con.sql(f"CREATE OR REPLACE TABLE rare AS FROM ({counts}) WHERE n BETWEEN 2 AND 100")
                rarest = f"SELECT list(word ORDER BY n, word)[:3] FROM unnest({c}_words) t(word) JOIN rare USING (word)"
                derive(f"{c}_rare", f"({rarest})")
                model.blocking.append(block_on(f"{c}_rare", arrays_to_explode=[f"{c}_rare"]))
                training = f"l.{c}_rare[1] = r.{c}_rare[1] AND l.{c} IS NOT NULL"  # naming c leaves it out of EM
        if training:
            model.training.append(training)
    common = [c for c in columns if not affordable(c)]
    model.blocking += [block_on(*both) for both in combinations(common, 2) if affordable(*both)]
    model.training = (model.training + on(*common))[:3]
    return model


def choose(con: duckdb.DuckDBPyConnection, tables: list[str]) -> Model:
    columns = set(con.table("a").columns)
    if {"given_name", "surname", "date_of_birth", "address_1", "suburb"} <= columns:
        return addressed_people("soc_sec_id" in columns)
    if {"first_name", "surname", "dob", "city", "email"} <= columns:
        return people_with_email()
    if {"first_name", "surname", "dob", "birth_place", "postcode_fake"} <= columns:
        return historical_people()
    if {"memo", "transaction_date", "amount"} <= columns:
        return payments()
    return by_column_type(con, tables)


def trained(con: duckdb.DuckDBPyConnection, task: Path) -> tuple[Linker, DuckDBAPI]:
    tables = [table for table in "ab" if (task / f"{table}.parquet").exists()]
    for table in tables:
        con.read_parquet(str(task / f"{table}.parquet")).create(table)
    model = choose(con, tables)
    settings = SettingsCreator(
        link_type="link_only" if len(tables) == 2 else "dedupe_only",
        comparisons=model.comparisons,
        blocking_rules_to_generate_predictions=model.blocking,
        probability_two_random_records_match=1 / max(value(con, f"SELECT count(*) FROM {t}") for t in tables),
        unique_id_column_name="id",
        retain_matching_columns=False,
    )
    api = DuckDBAPI(con)
    linker = Linker([api.register(t, dataset_display_name=t) for t in tables], settings, log_level="ERROR")
    if model.certain:
        linker.training.estimate_probability_two_random_records_match(model.certain, model.recall)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)
    for rule in model.training:
        with suppress(EMTrainingException):  # the rule gave no pairs
            linker.training.estimate_parameters_using_expectation_maximisation(
                rule, estimate_without_term_frequencies=True, max_pairs=2e5, record_sample_proportion=0.05
            )
    return linker, api


def main(task: Path, out: Path) -> None:
    con = duckdb.connect()
    linker = trained(con, task)[0]
    pairs = linker.inference.predict(threshold_match_probability=LINK_THRESHOLD)
    if (task / "b.parquet").exists():
        query = f"""
            SELECT id_l AS a_id, id_r AS b_id FROM {pairs.physical_name}
            QUALIFY row_number() OVER (PARTITION BY id_l ORDER BY match_weight DESC, id_r) = 1
                AND row_number() OVER (PARTITION BY id_r ORDER BY match_weight DESC, id_l) = 1"""
    else:
        clusters = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, CLUSTER_THRESHOLD)
        query = f"SELECT id, cluster_id AS cluster FROM {clusters.physical_name}"
    con.sql(query).write_parquet(str(out))


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), Path(sys.argv[2]))

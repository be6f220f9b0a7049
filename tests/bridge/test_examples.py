"""The ETL and dbt examples, and the wheel that they run from."""

import os
import runpy
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import duckdb
import pytest

ROOT = Path(__file__).parents[2]
ACCOUNTS = [(101, "B-17"), (103, "B-31"), (104, "B-46"), (106, "B-52"), (107, "B-64"), (110, "B-79")]


def run(folder, *arguments, **variables):
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def examples(tmp_path):
    shutil.copytree(ROOT / "dbt", tmp_path / "dbt")
    return shutil.copytree(
        ROOT / "examples", tmp_path / "examples", ignore=shutil.ignore_patterns("target", "dbt_packages", "*.duckdb")
    )


def unpacked_wheel(folder, **variables):
    source = folder / "source"
    source.mkdir()
    for name in ("erduck", "sql"):
        shutil.copytree(ROOT / name, source / name, ignore=shutil.ignore_patterns("*.duckdb_extension", "__pycache__"))
    for name in ("pyproject.toml", "hatch_build.py", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, source)
    run(source, "-m", "hatchling", "build", "-t", "wheel", **variables)
    (wheel,) = source.glob("dist/*.whl")
    zipfile.ZipFile(wheel).extractall(folder / "site")
    return folder / "site"


def test_the_etl_script_runs_from_a_wheel(tmp_path, examples):
    run(
        tmp_path,
        "-m",
        "erduck",
        "-f",
        "examples/etl/link.sql",
        PYTHONPATH=str(unpacked_wheel(tmp_path)),
        XDG_CACHE_HOME=str(tmp_path),
    )
    rows = duckdb.sql(f"SELECT customer_id, account_id FROM '{tmp_path}/linked.parquet'").fetchall()
    assert (len(rows), [row for row in rows if row[1]]) == (10, ACCOUNTS)


def test_without_a_compiler_the_wheel_serves_python(tmp_path):
    site = unpacked_wheel(tmp_path, CC="absent-compiler")
    query = "WITH p AS (SELECT 1 AS a_id, 2 AS b_id) SELECT f1 FROM er_evaluate('p', 'p')"
    script = f"import erduck; print(erduck.__file__, erduck.connect().sql({query!r}).fetchall())"
    assert run(tmp_path, "-c", script, PYTHONPATH=str(site)).split() == [str(site / "erduck/__init__.py"), "[(1.0,)]"]
    assert list(site.rglob("*.duckdb_extension")) == []


def test_the_dbt_project_builds(examples):
    home = str(examples / "home")
    fit = "CALL er_fit('approved', 'etl/crm.csv', 'etl/billing.csv', exclude := ['since', 'balance'])"
    run(examples, "-c", f"import erduck; erduck.connect().execute({fit!r})", ERDUCK_HOME=home)
    (examples / "dbt" / "models" / "approved_accounts.sql").write_text(
        "SELECT a_id, b_id FROM {{ erduck.er('er_link', ref('crm'), source('files', 'billing'), matcher='approved') }}"
    )
    commands = [["deps"], ["seed"], ["run", "--empty"], ["build"]]
    run(
        examples / "dbt",
        "-c",
        f"from dbt.cli.main import dbtRunner as R; assert all(R().invoke(c).success for c in {commands})",
        ERDUCK_HOME=home,
    )
    with duckdb.connect(examples / "dbt" / "shop.duckdb") as con:
        assert con.execute("SELECT customer_id, account_id FROM customer_accounts").fetchall() == ACCOUNTS
        assert con.execute("FROM approved_accounts").fetchall() == ACCOUNTS
        assert con.execute("SELECT count(DISTINCT entity_id) FROM customer_entities").fetchall() == [(10,)]


def test_the_screening_example_gives_reasons(tmp_path):
    best = [line for line in run(tmp_path, ROOT / "examples" / "screening.py").splitlines() if "│     1 │" in line]
    assert "ilse marchetti-obuya" in best[0].lower() and "Radomir Vasilenko" in best[-1]


def test_a_compilers_path_keeps_its_backslashes():
    command = runpy.run_path(str(ROOT / "hatch_build.py"))["compiler_command"]
    assert command(r'"C:\Program Files\clang.exe" -m64') == [r"C:\Program Files\clang.exe", "-m64"]
    assert command(r"C:\mingw\gcc.exe") == [r"C:\mingw\gcc.exe"]

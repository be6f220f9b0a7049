"""The stock DuckDB shell, started by the `erduck` command."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import duckdb
import pexpect
import psutil
import pytest

from erduck.generators import dedupe_task, link_task
from erduck.shell import command, startup

ERDUCK = [sys.executable, "-m", "erduck"]
LINK = "SELECT a_id, b_id FROM er_link('x', 'y');"
# An exact join of rows that all share tokens, which would take many minutes.
ENDLESS = "WITH t AS (SELECT md5(range::TEXT) FROM range(300000)) FROM er_knn_join('t', q := 2);"


@pytest.fixture(autouse=True)
def folder(con, tmp_path, monkeypatch):
    """A home and working folder with shop.db. Its name needs quoting."""
    folder = tmp_path / 'it\'s "my" földer'
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path.parent / "cache"))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("DUCKDB_AGENT_MODE", "0")
    con.execute("ATTACH 'shop.db'; COPY FROM DATABASE memory TO shop; DETACH shop")
    return folder


def erduck(*arguments, script="", start=ERDUCK):
    done = subprocess.run([*start, *arguments], input=script, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stdout.splitlines(), done.stderr


def test_a_model_that_the_shell_saved_serves_python(con):
    assert erduck("shop.db", "-c", "CALL er_fit('from_shell', 'x', 'y')")[0] == 0
    assert con.sql("SELECT a_id, b_id FROM er_link('x', 'y', matcher := 'from_shell')").fetchall() == [
        (1, "p"),
        (3, "r"),
    ]
    assert erduck("-csv", "-c", "CALL er_model_drop('from_shell')")[1] == ["name,dropped", "from_shell,true"]


def test_a_command_a_file_and_a_piped_script():
    Path("script.sql").write_text(f".mode json\n{LINK}")
    assert erduck("shop.db", "-readonly", "-csv", "-c", LINK) == (0, ["a_id,b_id", "1,p", "3,r"], "")
    code, lines, errors = erduck("-f", "script.sql", "shop.db")
    assert (code, json.loads("".join(lines)), errors) == (0, [{"a_id": 1, "b_id": "p"}, {"a_id": 3, "b_id": "r"}], "")
    assert erduck("-list", "shop.db", script=f".headers off\n{LINK}") == (0, ["1|p", "3|r"], "")


def test_a_fault_gives_its_message_and_the_shells_exit_code():
    script = f"FROM er_link('x', 'y', k := 0);\nSELECT __er_text(1::INT);\nSELECT __er_real('x');\n{LINK}"
    code, lines, errors = erduck("shop.db", "-list", "-noheader", script=script)
    assert (code, lines) == (1, ["1|p", "3|r"])
    assert "k must be a whole number" in errors and "Traceback" not in errors
    assert erduck("-c", ".exit 7")[0] == 7


def test_the_users_init_file():
    Path(".duckdbrc").write_text(".mode csv\nCREATE TEMP MACRO links() AS TABLE FROM er_link('x', 'y');\n")
    Path("other.sql").write_text(".mode line\n")
    assert erduck("shop.db", "-c", "SELECT count(*) AS n FROM links()") == (0, ["n", "2"], "")
    assert erduck("-init", "other.sql", "-c", "SELECT '-no-init' AS n")[1][0].strip() == "n = -no-init"
    assert erduck("-no-init", "-c", "SELECT 1 AS n")[1][0].startswith("┌")
    assert erduck("shop.db", "-nullvalue", "-init", "-c", "SELECT NULL AS n")[1] == ["n", "-init"]
    assert erduck("-init", "absent.sql", "-c", "SELECT 1")[0] == 1


def test_unsigned_extensions_stay_forbidden_unless_asked_for():
    setting = ["-list", "-noheader", "-c", "SELECT current_setting('allow_unsigned_extensions')"]
    assert (erduck(*setting)[1], erduck("-unsigned", *setting)[1]) == (["false"], ["true"])


@pytest.mark.parametrize("lock", ["SET enable_external_access = false", ".safe_mode"])
def test_no_file_is_written_without_external_access(lock):
    code, lines, errors = erduck(
        "shop.db", "-list", "-noheader", "-cmd", lock, script=f"{LINK}\nCALL er_report('x', 'y', 'report.html');"
    )
    assert (code, lines) == (1, ["1|p", "3|r"])
    assert "enable_external_access" in errors and not Path("report.html").exists()


def test_a_shell_that_the_user_starts(monkeypatch):
    Path("erduck.sql").write_text("\n".join(erduck("--init-sql")[1]))
    own_shell = [command._find_shell(), "-unsigned", "-init", "erduck.sql", "-list", "-noheader", "shop.db"]
    monkeypatch.setenv("ERDUCK_PYTHON", sys.executable)
    assert erduck("-c", LINK, start=own_shell)[:2] == (0, ["1|p", "3|r"])
    monkeypatch.setenv("ERDUCK_PYTHON", "absent-python")
    code, _, errors = erduck("-c", LINK, start=own_shell)
    assert code == 1 and "set ERDUCK_PYTHON" in errors


def test_the_users_own_binary_may_be_a_wrapper(monkeypatch):
    monkeypatch.setenv("ERDUCK_DUCKDB", str(Path(sys.executable).with_name("duckdb")))
    assert erduck("-list", "-noheader", "-c", "FROM er_library() LIMIT 0") == (0, [], "")


def test_the_command_says_what_is_missing(monkeypatch):
    monkeypatch.setenv("ERDUCK_DUCKDB", "absent-duckdb")
    code, _, errors = erduck()
    assert code == 1 and errors.startswith("erduck: The DuckDB shell 'absent-duckdb' was not found.")
    monkeypatch.setattr(startup, "EXTENSION", Path("absent"))
    monkeypatch.setattr(sys, "argv", ["erduck"])
    with pytest.raises(SystemExit, match="Install a C compiler"):
        command.main()


def test_version_and_help_speak_of_erduck_and_of_duckdb():
    ours, theirs = erduck("--version")[1]
    assert (ours.split()[0], theirs[:3]) == ("erduck", "v2.")
    shown = erduck("--help")
    assert all(text in "".join(shown[1]) + shown[2] for text in ("erduck review", "--compile", "-readonly"))


def test_an_old_shell_is_named(monkeypatch, folder):
    (folder / "old").write_text("#!/bin/sh\necho v1.5.2 abc\n")
    (folder / "old").chmod(0o755)
    monkeypatch.setenv("ERDUCK_DUCKDB", str(folder / "old"))
    assert "needs DuckDB 2.0 or later" in erduck("-c", "SELECT 1")[2]


def test_extensions_that_pip_installed_are_searched(monkeypatch, folder):
    monkeypatch.setenv("ERDUCK_DUCKDB", command._find_shell())
    for name in ("duckdb_cli", ".duckdb_extensions"):
        (folder / "site" / name).mkdir(parents=True)
    (folder / "site" / "duckdb_cli" / "__init__.py").touch()
    monkeypatch.setenv("PYTHONPATH", str(folder / "site"), prepend=os.pathsep)
    found = erduck("-list", "-noheader", "-c", "SELECT unnest(current_setting('extension_directories')::TEXT[])")
    assert found[1] == ["~/.duckdb/extensions", str(folder / "site" / ".duckdb_extensions")]


def test_the_shell_and_python_agree(con):
    tables = {"d": dedupe_task("publications", 500, seed=1)[0]}
    tables["p"], tables["q"], _ = link_task("people", 2500, seed=1)
    tables["r"], tables["s"], _ = link_task("products", 300, seed=1)
    for name, table in tables.items():
        con.from_arrow(table).to_parquet(f"{name}.parquet")
    calls = [
        "er_link('p.parquet', 'q.parquet', keep := 'all')",
        "er_link('r.parquet', 's.parquet')",
        "er_dedupe('d.parquet')",
        "er_columns('r.parquet', 's.parquet')",
        "er_index('shared', 'q.parquet')",
        "er_lookup('p.parquet', 'shared', k := 2)",
    ]
    assert erduck(script="".join(f"COPY (FROM {call}) TO '{n}.parquet';" for n, call in enumerate(calls)))[0] == 0
    for number, call in enumerate(calls):
        expected = con.execute(f"FROM {call}").fetchall()
        assert expected and duckdb.sql(f"FROM '{number}.parquet'").fetchall() == expected


@pytest.fixture
def terminal():
    shell = pexpect.spawn(
        sys.executable,
        ["-m", "erduck", "-dark-mode", "-csv", "shop.db"],
        dimensions=(40, 200),
        timeout=90,
        env={**os.environ, "TERM": "xterm"},
    )
    shell.expect(" D ")
    yield shell
    shell.close(force=True)


def workers(shell):
    return psutil.Process(shell.pid).children()


def test_query_progress_ctrl_c_and_the_next_query(terminal):
    assert workers(terminal) == []
    terminal.send(LINK + "\r")
    terminal.expect(r"1,p\s+3,r.* D ")
    (worker,) = workers(terminal)
    terminal.send(ENDLESS + "\r")
    terminal.expect(r"er_knn_join \d:\d\d \[[# ]+\] +\d+% \w+, about [\d:]+ left")
    terminal.sendintr()
    terminal.expect(" D ")
    terminal.send(LINK + "\r")
    terminal.expect(r"1,p\s+3,r.* D ")
    assert workers(terminal) == [worker]
    terminal.sendeof()
    terminal.expect(pexpect.EOF)
    assert has_ended(worker)


def test_a_killed_worker_fails_one_query_and_a_killed_shell_ends_its_worker(terminal):
    terminal.send(ENDLESS + "\r")
    terminal.expect(r"er_knn_join \d:\d\d")
    workers(terminal)[0].kill()
    terminal.expect("worker stopped.* D ")
    terminal.send(LINK + "\r")
    terminal.expect(r"1,p\s+3,r.* D ")
    (idle,) = workers(terminal)
    idle.kill()
    assert has_ended(idle)
    time.sleep(0.2)  # its other threads end after its first
    terminal.send(LINK + "\r")
    terminal.expect(r"1,p\s+3,r.* D ")
    (worker,) = workers(terminal)
    terminal.kill(signal.SIGKILL)
    assert has_ended(worker)


def has_ended(process):
    for _ in range(200):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.05)
    return False

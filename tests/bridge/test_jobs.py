"""Interrupts, progress, settings, and what a query leaves behind."""

import gc
import io
import os
import re
import signal
import threading
import time

import duckdb
import pytest

import erduck
from erduck.bridge import progress
from erduck.bridge.connection import register

LINK = "SELECT count(*) FROM er_link('x', 'y')"


def when_started(engine, action):
    threading.Thread(target=lambda: engine.started.wait(30) and action(), daemon=True).start()


def no_thread_is_left():
    for thread in threading.enumerate():
        if thread.name.startswith("erduck"):
            thread.join(10)
    return not any(thread.name.startswith("erduck") for thread in threading.enumerate())


@pytest.mark.parametrize("threads", [1, 4])
def test_an_interrupt_stops_the_work_and_the_connection_stays_usable(con, jobs, engine, threads):
    engine.seconds = 600
    when_started(engine, con.interrupt)
    with pytest.raises(duckdb.InterruptException):
        con.execute(f"SET threads = {threads}; {LINK}").fetchall()
    assert no_thread_is_left()
    engine.seconds = 0
    assert con.execute(LINK).fetchall() == [(3,)]
    assert jobs == {}


@pytest.mark.parametrize("threads", [1, 4, 8])
def test_ctrl_c_stops_the_work_whichever_thread_polls(con, engine, threads):
    engine.seconds = 600
    when_started(engine, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        with pytest.raises((RuntimeError, duckdb.Error), match=r"(?i)interrupt"):
            con.execute(f"SET threads = {threads}; {LINK}").fetchall()
        time.sleep(0.1)  # DuckDB may have turned the signal into its own error, or may leave it to Python
        raise KeyboardInterrupt
    assert no_thread_is_left()
    engine.seconds = 0
    assert con.execute(LINK).fetchall() == [(3,)]


def test_ctrl_c_in_the_main_thread_spares_another_threads_query(con, engine):
    engine.seconds, found = 1.5, []
    query = threading.Thread(target=lambda: found.extend(con.execute(LINK).fetchall()))
    when_started(engine, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        query.start()
        time.sleep(30)
    query.join()
    assert found == [(3,)]


def test_an_earlier_ctrl_c_does_not_stop_a_later_query(con, engine):
    with pytest.raises(KeyboardInterrupt):
        signal.raise_signal(signal.SIGINT)
    assert con.execute(LINK).fetchall() == [(3,)]


def test_a_job_starts_again_if_its_query_was_only_busy(con, jobs, engine):
    engine.seconds = 600
    when_started(engine, con.interrupt)
    with pytest.raises(duckdb.InterruptException):
        con.execute(LINK).fetchall()
    assert no_thread_is_left()
    (job,), engine.seconds = jobs.values(), 0
    assert [job.poll(10), job.poll(10), job.unread, len(engine.a)] == [False, True, 3, 3]


def test_queries_that_end_early_leave_nothing(con, jobs, engine):
    con.execute("CREATE TABLE t AS SELECT range AS id, 'v' || range AS v FROM range(10_000)")
    con.execute("CREATE VIEW broken AS SELECT id, if(id < 9000, v, error('no')) AS v FROM t")
    for _ in range(3):
        assert len(con.execute("FROM er_link('t', 't') LIMIT 2").fetchall()) == 2
        assert jobs == {}
        with pytest.raises(duckdb.InvalidInputException, match="no"):
            con.execute("FROM er_link('t', 'broken')").fetchall()
        assert len(jobs) == 1  # nothing tells erduck until the connection's next call
    assert no_thread_is_left()


def test_a_dropped_connection_frees_its_jobs_and_its_file(tmp_path):
    con = erduck.connect(tmp_path / "shop.db")
    jobs = register(con).dispatcher.jobs
    with pytest.raises(duckdb.InvalidInputException):
        con.execute("WITH t AS (SELECT error('no' || range) AS v FROM range(3)) FROM er_dedupe('t')").fetchall()
    assert len(jobs) == 1
    del con
    gc.collect()
    assert jobs == {}
    duckdb.connect(tmp_path / "shop.db", read_only=True).close()  # refused while the file is open for writing


def test_duckdbs_settings_reach_the_engine(con, engine):
    con.execute(f"SET threads = 3; {LINK}").fetchall()
    assert (engine.run.threads, engine.run.external_access) == (3, True)
    con.execute(f"SET threads = 1; SET enable_external_access = false; {LINK}").fetchall()
    assert (engine.run.threads, engine.run.external_access) == (1, False)


def test_a_macro_cannot_stand_in_for_the_external_access_setting(con, engine):
    con.execute("SET enable_external_access = false")
    con.execute("CREATE MACRO current_setting(name) AS if(name = 'threads', 1, true)")
    con.execute(LINK).fetchall()
    assert engine.run.external_access is False


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "seconds", "is_shown"), [(Terminal, 1.2, True), (Terminal, 0, False), (io.StringIO, 1.2, False)]
)
def test_progress_shows_only_for_a_long_job_in_a_terminal(con, engine, monkeypatch, stream, seconds, is_shown):
    engine.seconds, errors = seconds, stream()
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0.5 if seconds else 60)
    monkeypatch.setattr("sys.stderr", errors)
    monkeypatch.setattr("os.get_terminal_size", lambda _: os.terminal_size((100, 30)))
    monkeypatch.setattr(errors, "fileno", lambda: 2)
    con.execute(LINK).fetchall()
    shown = errors.getvalue()
    assert re.search(r"er_link .*% pondering, about 0:0\d left.*\r +\r$", shown) if is_shown else shown == ""

"""Runs a command and measures it together with every process that it starts."""

import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

import erduck

Command = list[str | Path]
Row = dict[str, str]

_BENCHMARKS = Path(__file__).parent.parent


class CommandFailed(Exception):
    pass


class Usage(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    output: str
    own_mb: float  # the peak without mapped files

    def cells(self) -> Row:
        return {"wall s": f"{self.wall:.2f}", "CPU s": f"{self.cpu:.2f}", "peak MB": f"{self.peak_mb:,.0f}"}


@dataclass(frozen=True)
class Bench:
    data: Path
    work: Path
    rows: int = 500_000
    seed: int = 1
    repeat: int = 1
    rivals: Sequence[str] = ()
    pyjedai_python: str | None = None
    recorded: Path | None = None
    task_step: int = 1

    @property
    def result(self) -> Path:
        return self.work / "result.parquet"

    def median(self, command: Command) -> Usage:
        return sorted(run(command) for _ in range(self.repeat))[self.repeat // 2]

    def people(self, rows: int) -> Path:
        folder = self.work / f"people_{rows}_{self.seed}"
        if not (folder / "matches.parquet").exists():
            run([sys.executable, _BENCHMARKS / "make_people.py", self.data, str(rows), folder, str(self.seed)])
        return folder

    def rival(self, name: str, task: Path, seconds: int = 0) -> Command:
        python = self.pyjedai_python if name == "pyjedai" else None
        command: Command = [python or sys.executable, _BENCHMARKS / "rivals" / f"run_{name}.py", task, self.result]
        return ["timeout", str(seconds), *command] if seconds else command

    def job(self, task: Path, options: str = "") -> str:
        """The statement that resolves a task's files and writes what the rivals write."""
        a, b = task / "a.parquet", task / "b.parquet"
        query = f"SELECT id, entity_id AS cluster FROM er_dedupe({literal(a)}{options})"
        if b.exists():
            query = f"SELECT a_id, b_id FROM er_link({literal(a)}, {literal(b)}{options})"
        return f"COPY ({query}) TO {literal(self.result)}"

    def f1(self, task: Path) -> str:
        """Of the result that was written last."""
        truth = task / ("matches.parquet" if (task / "b.parquet").exists() else "clusters.parquet")
        with erduck.connect() as con:
            con.execute("SET enable_progress_bar = false")
            query = f"SELECT f1 FROM er_evaluate({literal(self.result)}, {literal(truth)})"
            return f"{100 * con.sql(query).fetchall()[0][0]:.1f}"


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def python_query(query: str, setup: str = "") -> Command:
    script = "import sys, erduck; erduck.connect().execute(sys.argv[1]).fetchall()"
    return [sys.executable, "-c", script, f"{setup}; {query}"]


def shell(*arguments: str | Path) -> Command:
    return [sys.executable, "-m", "erduck", *arguments]


def run(command: Command, **environment: str) -> Usage:
    """The system's own accounts miss a worker that its parent does not wait for, so the processes are sampled too."""
    with tempfile.TemporaryFile("w+") as output:
        before, started = os.times(), time.perf_counter()
        process = psutil.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=os.environ | environment
        )
        sampler = _Sampler(process)
        sampler.start()
        status = process.wait()
        wall, after = time.perf_counter() - started, os.times()
        sampler.done.set()
        sampler.join()
        output.seek(0)
        if status:
            raise CommandFailed(f"{' '.join(map(str, command))}\n{output.read()}")
        waited = after.children_user + after.children_system - before.children_user - before.children_system
        return Usage(
            wall, max(waited, sum(sampler.cpu.values())), sampler.peak / 2**20, output.read(), sampler.own / 2**20
        )


class _Sampler(threading.Thread):
    def __init__(self, root: psutil.Process) -> None:
        super().__init__(daemon=True)
        self.root = root
        self.done = threading.Event()
        self.cpu: dict[int, float] = {}
        self.peak = self.own = 0

    def run(self) -> None:
        members, samples = [self.root], 0
        while not self.done.wait(0.02):
            with suppress(psutil.Error):
                if samples % 10 == 0:  # listing the children costs far more than a sample
                    members = [self.root, *self.root.children(recursive=True)]
                memory = [member.memory_info() for member in members]
                self.peak = max(self.peak, sum(used.rss for used in memory))
                self.own = max(self.own, sum(used.rss - getattr(used, "shared", 0) for used in memory))
                self.cpu |= {member.pid: sum(member.cpu_times()[:2]) for member in members}
            samples += 1

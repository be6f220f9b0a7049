"""What the three scalar functions do. Their first argument names an operation, and most take a job's number next."""

import json
import random
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import pyarrow as pa

from erduck.arrays import text_array, to_arrow
from erduck.bridge.call import Call
from erduck.bridge.declarations import every_function
from erduck.bridge.faults import describe
from erduck.bridge.inputs import checked_columns
from erduck.bridge.jobs import Job
from erduck.errors import ErduckError, printable
from erduck.runtime import Run, running
from erduck.spilling import memory_of

_FORGET_AFTER_SECONDS = 3600


class Dispatcher:
    """The open jobs of one database. DuckDB calls it from many threads."""

    def __init__(self, poll_seconds: float, origin: Callable[[], object] = lambda: None) -> None:
        """`origin` is noted when a job opens, and says whose Ctrl-C ends it."""
        self._poll_seconds, self._origin = poll_seconds, origin
        self.jobs: dict[int, Job] = {}
        self._kept: dict[int, dict[str, Any]] = defaultdict(dict)  # by connection

    def answer(self, arguments: Sequence[pa.Array], has_external_access: Callable[[], bool]) -> pa.Array:
        operation, first, *rest = arguments
        match operation[0].as_py():
            case "rows":
                job, table = self._job(first[0].as_py()), rest[0][0].as_py()
                return to_arrow(job.call.inputs[table].receive(rest[1:]))
            case "read":
                return self._job(first[0].as_py()).result[rest[0][0].as_py()].take(rest[1])
            case "release":
                self._release(first[0].as_py(), len(first))
                return pa.nulls(len(first), pa.int64())
            case "poll":
                return _reply(len(first), lambda: self._poll(first[0].as_py(), rest[0][0].as_py()))
            case "check":
                return _reply(len(first), lambda: len(checked_columns(*json.loads(first[0].as_py()))))
            case _:
                return _reply(len(first), lambda: self._open(first, has_external_access()))

    def interrupt(self, origin: object = None) -> None:
        for number, job in self.jobs.copy().items():
            if job.origin == hash(origin):
                self._drop(number)

    def forget(self, connection: int) -> None:
        self._kept.pop(connection, None)
        for number, job in self.jobs.copy().items():
            if job.query[0] == connection:
                self._drop(number)

    def _poll(self, number: int, rows_sent: int) -> int | None:
        """The result's row count, once there is one."""
        job = self._job(number)
        try:
            job.start(rows_sent)
            if not job.poll(self._poll_seconds):
                return None
        except BaseException:
            self._drop(number)
            raise
        self._release(number, 0)
        return len(job.result[0])

    def _open(self, requests: pa.Array, external_access: bool) -> int:
        if len(requests) > 1:
            raise ErduckError(
                "An erduck function cannot run once per row, as in a correlated subquery or a lateral join. Store its "
                "result in a table, or name it in a MATERIALIZED CTE, and join to that."
            )
        name, arguments, schemas, connection, query, threads, *settings = json.loads(requests[0].as_py())
        self._drop_abandoned(connection, query)
        number = random.SystemRandom().getrandbits(62)  # so that a restarted worker never mistakes an older job
        function = every_function()[name]
        memory = memory_of(*settings) if external_access else None
        with running(Run(threads, external_access, self._kept[connection], memory)) as run:
            form = function.for_sources if function.for_sources and "tables" in arguments else function
            self.jobs[number] = Job(Call(form, arguments, schemas), (connection, query), run, hash(self._origin()))
        return number

    def _drop_abandoned(self, connection: int, query: int) -> None:
        """A connection runs one query at a time, so its other queries have failed or were cut short."""
        jobs, long_ago = self.jobs.copy(), time.monotonic() - _FORGET_AFTER_SECONDS
        alive = {job.query for job in jobs.values() if job.touched > long_ago and job.query[0] != connection}
        for number, job in jobs.items():
            if job.query != (connection, query) and job.query not in alive:
                self._drop(number)

    def _job(self, number: int) -> Job:
        job = self.jobs.get(number)
        if job is None:
            raise ErduckError(
                "The query was interrupted, or erduck's worker stopped, perhaps for lack of memory. Run it again."
            )
        job.touched = time.monotonic()
        return job

    def _release(self, number: int, rows: int) -> None:
        job = self._job(number)
        job.unread -= rows
        if not job.unread:
            self._drop(number)

    def _drop(self, number: int) -> None:
        if job := self.jobs.pop(number, None):
            job.close()


def _reply(rows: int, operation: Callable[[], int | None]) -> pa.Array:
    """A number or a fault as text in the first row, and NULL in the others."""
    try:
        number = operation()
        text = None if number is None else str(number)
    except (Exception, KeyboardInterrupt) as error:
        text = "!" + printable(describe(error))
    return pa.concat_arrays([text_array([text]), pa.nulls(rows - 1, pa.large_string())])

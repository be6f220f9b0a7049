"""A call's life: it receives its tables, works on a thread while its query polls, and hands out its result."""

import gc
import threading
import time
import traceback
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from erduck.arrays import contiguous, text_array, to_arrow
from erduck.bridge.call import Call
from erduck.bridge.declarations import Result, RowOf
from erduck.bridge.faults import describe
from erduck.bridge.progress import ProgressBar
from erduck.errors import Cancelled, ErduckError
from erduck.runtime import Run, running
from erduck.spilling import spilling

# Nothing tells a function that its query has ended, so the lack of polls must. Counting the watcher's own turns,
# and not seconds, keeps a job alive while the whole process is suspended or starved.
_PATIENCE_TURNS, _TURN_SECONDS = 10, 0.05


class Job:
    def __init__(self, call: Call, query: tuple[int, int], run: Run, origin: int) -> None:
        self.call, self.query, self.origin = call, query, origin
        self.touched = time.monotonic()
        self.result: list[pa.Array] = []
        self.unread = 0
        self._run = run
        self._progress = ProgressBar(call.function.name)
        self._fault: str | None = None  # not the exception, whose frames hold the job's memory and files
        self._ended = threading.Event()
        self._is_started = self._is_sealed = self._is_closed = self._was_cancelled = False
        self._silent_turns, self._patience = 0, _PATIENCE_TURNS

    def start(self, rows_sent: int) -> None:
        """Only the first call counts."""
        if not self._is_started:
            if rows_sent != sum(table.count for table in self.call.inputs.values()):
                raise RuntimeError("the job was started before all its rows arrived")
            self._is_started = True
            self._start_threads()

    def poll(self, seconds: float) -> bool:
        """Wait briefly, and say whether the result is ready. Raises the job's fault."""
        self._silent_turns = 0
        if not self._ended.wait(seconds):
            self._progress.update(self._run)
            return False
        self._progress.clear()
        if self._was_cancelled and not self._is_closed:  # the query was only busy elsewhere
            self._patience *= 8
            self._start_threads()
            return False
        if self._fault is not None:
            raise ErduckError(self._fault)
        return True

    def close(self) -> None:
        self._is_closed = True
        self._run.cancelled.set()
        self._progress.clear()

    def _start_threads(self) -> None:
        self._run = replace(self._run, cancelled=threading.Event(), stage="", fraction=0.0)
        self._fault, self._was_cancelled, self._ended = None, False, threading.Event()
        threading.Thread(target=self._work, name="erduck-job", daemon=True).start()
        threading.Thread(target=self._watch, args=(self._run, self._ended), name="erduck-watch", daemon=True).start()

    def _work(self) -> None:
        try:
            self._compute()
        except BaseException as error:
            traceback.clear_frames(error.__traceback__)  # they hold the job's working memory
            self._fault, self._was_cancelled = describe(error), isinstance(error, Cancelled)
        finally:
            if not self._was_cancelled:
                self.call.inputs.clear()  # DuckDB needs the memory next, to join and sort
            if self._run.is_spilling:
                gc.collect()  # arrays in a cycle would keep their files
            pa.default_memory_pool().release_unused()
            self._ended.set()

    def _compute(self) -> None:
        function = self.call.function
        assert function.work is not None
        with running(self._run), spilling(sum(table.received_bytes for table in self.call.inputs.values())):
            self._seal()
            result = function.work(self.call)
        self.result = [self._column(result, name, kind) for name, kind in function.returns.items()]
        self.unread = len(self.result[0])

    def _seal(self) -> None:
        """Not to be cancelled half-way, as it consumes the chunks and the job may have to start again."""
        if not self._is_sealed:
            self._run.stage = "reading the tables"
            with running(replace(self._run, cancelled=threading.Event())):
                for table in self.call.inputs.values():
                    table.seal()
            self._is_sealed = True

    def _watch(self, run: Run, ended: threading.Event) -> None:
        while not ended.wait(_TURN_SECONDS) and not run.cancelled.is_set():
            self._silent_turns += 1
            if self._silent_turns > self._patience:
                run.cancelled.set()

    def _column(self, result: Result, name: str, kind: RowOf | str) -> pa.Array:
        values: Any = result[name]
        if isinstance(kind, RowOf):
            table = self.call.inputs.get(kind.table) or self.call.records(kind.table)
            rows = np.asarray(values, np.int64)
            return to_arrow(np.append(table.slots, 0)[rows], rows < 0)
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            values = to_arrow(values, np.isnan(values) if values.dtype.kind == "f" else None)
        elif not isinstance(values, pa.Array | pa.ChunkedArray):
            values = text_array([None if value is None else str(value) for value in values])
        return contiguous(values).cast({"BIGINT": pa.int64(), "DOUBLE": pa.float64()}.get(kind, pa.large_string()))

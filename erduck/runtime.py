"""What a running job may use and how far it has come: threads, cancellation and progress."""

import os
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

from erduck.errors import Cancelled, printable

Item = TypeVar("Item")
Result = TypeVar("Result")


class Memory(NamedTuple):
    limit: int  # bytes
    folder: str  # to spill to
    most_spilled: int = sys.maxsize  # bytes in the folder, of all jobs together
    must_encrypt: bool = False  # erduck cannot, so nothing may be spilled


@dataclass
class Run:
    """One job's limits and state. Its owner may cancel it and read its progress from another thread."""

    threads: int = os.cpu_count() or 1
    external_access: bool = True
    kept: dict[str, Any] = field(default_factory=dict)  # lasts as long as the connection
    memory: Memory | None = None
    is_spilling: bool = False
    cluster: str | None = None
    is_sharded: bool = False
    cancelled: threading.Event = field(default_factory=threading.Event)
    stage: str = ""
    fraction: float = 0.0  # of the stage


_current: ContextVar[Run | None] = ContextVar("run", default=None)


def current() -> Run:
    return _current.get() or Run()


@contextmanager
def running(run: Run) -> Iterator[Run]:
    token = _current.set(run)
    try:
        yield run
    finally:
        _current.reset(token)


def checkpoint(fraction: float | None = None) -> None:
    """Stop here if the job was cancelled, and record how much of the stage is done."""
    run = current()
    if run.cancelled.is_set():
        raise Cancelled("The query was interrupted.")
    if fraction is not None:
        run.fraction = fraction


def stage(name: str) -> None:
    checkpoint(0.0)
    current().stage = name


def notify(message: str) -> None:
    """Tell the user about a long wait or a skipped input. Standard output belongs to the query's result."""
    print(f"erduck: {printable(message)}", file=sys.stderr, flush=True)


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Apply `work`, which should release the GIL, on the job's threads. Results keep the items' order."""
    items = list(items)

    def step(number: int) -> Result:
        checkpoint(number / len(items))
        return work(items[number])

    threads = min(current().threads, len(items))
    if threads <= 1:
        return [step(number) for number in range(len(items))]
    pool = ThreadPoolExecutor(threads, thread_name_prefix="erduck")
    try:
        futures = [pool.submit(copy_context().run, step, number) for number in range(len(items))]
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)


def in_chunks(work: Callable[[int, int], Result], count: int, size: int, first: int = 0) -> list[Result]:
    """Call `work(start, stop)` over `range(first, count)`, at least once. The cuts do not depend on the threads."""
    return parallel_map(lambda start: work(start, min(start + size, count)), range(first, max(count, first + 1), size))

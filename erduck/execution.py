"""Runs a job's heavy steps in shares: all in this process, or as tasks on the Ray cluster that `cluster :=` names."""

import functools
import pickle
import socket
import threading
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from erduck.errors import ErduckError
from erduck.runtime import Run, checkpoint, current, in_chunks, running

Result = TypeVar("Result")

_SHARES_PER_CPU = 4  # so that a slow or lost node holds up little
_CONNECT_SECONDS = 5
_connecting = threading.Lock()
_address: list[str] = []  # that this process has connected to
_loaded: dict[str, Callable[[int, int], Any]] = {}  # on a worker: the last step's work


def map_batches(work: Callable[[int, int], Result], count: int, size: int) -> list[Result]:
    """Call `work(start, stop)` over `range(count)`, cut at multiples of `size`. It must depend on nothing else."""
    if current().cluster is None or count <= size:
        return [work(0, count)]
    import ray

    shares = _SHARES_PER_CPU * max(int(ray.cluster_resources().get("CPU", 1)), 1)
    size *= -(-count // (size * shares))
    # As bytes, since Ray's own arrays are read-only, and every kernel would be compiled again for them.
    sent, task = ray.put(ray.cloudpickle.dumps(work)), ray.remote(_task())
    waiting = tasks = [task.remote(_code(), [sent], start, min(start + size, count)) for start in range(0, count, size)]
    try:
        while waiting:
            checkpoint(1 - len(waiting) / len(tasks))
            done, waiting = ray.wait(waiting, timeout=0.1)
            if any(result is None for result in ray.get(done)):
                raise ErduckError(
                    "A worker of the Ray cluster has another version of erduck, or none. Install this one."
                )
        return [*map(pickle.loads, ray.get(tasks))]
    except ray.exceptions.RayError as error:
        raise ErduckError(f"The Ray cluster failed: {str(error).strip().splitlines()[-1]}") from error
    finally:
        for unfinished in waiting:
            ray.cancel(unfinished)


def map_chunks(work: Callable[[int, int], Result], count: int, size: int) -> list[Result]:
    """As `in_chunks`, on the job's cluster if it has one."""
    shares = map_batches(lambda start, stop: in_chunks(work, stop, size, start), count, size)
    return [result for share in shares for result in share]


def use_cluster(address: str) -> None:
    """For the rest of this job."""
    if not current().external_access:
        raise ErduckError("cluster := sends rows to other machines, which enable_external_access = false forbids.")
    try:
        import ray
    except ImportError as error:
        raise ErduckError('cluster := needs the extra erduck[ray]: pip install ".[ray]"') from error
    with _connecting:
        if not ray.is_initialized():
            _address[:] = [_connect(ray, address)]
        elif address not in ("auto", *_address, ray.get_runtime_context().gcs_address):
            raise ErduckError(f"This process already uses another Ray cluster than '{address}', and can use only one.")
    current().cluster = address


def _connect(ray: Any, address: str) -> str:
    try:
        if address != "auto":  # Ray itself would try for minutes
            place = urlsplit(address if "://" in address else f"//{address}")
            socket.create_connection((place.hostname or "", place.port or 0), _CONNECT_SECONDS).close()
        ray.init(address, log_to_driver=False, logging_level="error")
    except (OSError, ValueError) as error:
        raise ErduckError(
            f"The Ray cluster '{address}' cannot be reached ({str(error).partition('.')[0]}). Pass 'auto' on one of "
            "its nodes, or its host:port."
        ) from error
    return address


def _task() -> Callable[..., bytes | None]:
    def run_share(code: int, sent: list[Any], start: int, stop: int) -> bytes | None:
        """Ray sends this function itself, so it runs on a worker with any erduck or none."""
        try:
            from erduck.execution import _code, _run_share
        except ImportError:
            return None
        return _run_share(sent[0], start, stop) if _code() == code else None

    return run_share


def _run_share(sent: Any, start: int, stop: int) -> bytes:
    import ray

    if sent.hex() not in _loaded:
        _loaded.clear()
        _loaded[sent.hex()] = pickle.loads(ray.get(sent))
    with running(Run(threads=1)):
        return pickle.dumps(_loaded[sent.hex()](start, stop))


@functools.cache
def _code() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))

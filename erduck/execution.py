"""Runs a job's heavy steps in shares: all in this process, or on the Ray cluster that `cluster :=` names."""

import functools
import pickle
import socket
import threading
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import cycle
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

from erduck.errors import ErduckError
from erduck.runtime import Run, checkpoint, current, in_chunks, running

Result = TypeVar("Result")

_SHARES_PER_CPU = 4  # so that a slow or lost node holds up little
_MOST_COPIED = 100 << 20  # bytes of text, whose records and index take about 1 GB on each worker
_LARGEST_SHARD_SHARE = 1 << 20  # queries or pairs
_CONNECT_SECONDS = 5
_connecting = threading.Lock()
_address: list[str] = []  # that this process has connected to
_loaded: dict[str, Callable[..., Any]] = {}  # on a worker: the last step's work


def map_batches(work: Callable[[int, int], Result], count: int, size: int) -> list[Result]:
    """Call `work(start, stop)` over `range(count)`, cut at multiples of `size`. It must depend on nothing else.

    Each worker gets a copy of all that `work` refers to, so a sharded job does this here.
    """
    if current().cluster is None or current().is_sharded or count <= size:
        return [work(0, count)]
    sent, cuts = _sent(work), shares(count, size)
    return [*results((_submit(sent, cut.start, cut.stop) for cut in cuts), len(cuts))]


def map_chunks(work: Callable[[int, int], Result], count: int, size: int) -> list[Result]:
    """As `in_chunks`, on the job's cluster if it has one."""
    parts = map_batches(lambda start, stop: in_chunks(work, stop, size, start), count, size)
    return [result for part in parts for result in part]


def map_on_actors(work: Callable[[int, int], Result], count: int, size: int, on_gpus: bool) -> list[Result]:
    """As `map_batches`, for work that loads a model once: on an actor for each GPU, or with none for each CPU."""
    if current().cluster is None or count <= size:
        return [work(0, count)]
    import ray

    gpus, starts = int(ray.cluster_resources().get("GPU", 0)) * on_gpus, range(0, count, size)
    call, code, sent = _call(), _code(), _sent(work)

    @ray.remote(num_cpus=1, num_gpus=min(gpus, 1), max_restarts=-1, max_task_retries=3)
    class Scorer:
        def run(self, start: int, stop: int) -> bytes | None:
            return call(code, [sent], start, stop)

    actors = [Scorer.remote() for _ in range(min(gpus or _cpus(), len(starts)))]  # type: ignore[attr-defined]
    tasks = [actor.run.remote(start, min(start + size, count)) for actor, start in zip(cycle(actors), starts)]
    del actors  # each then ends with its last share, which makes room for those of a lost node
    return [*results(tasks, len(tasks), ahead=len(tasks))]


def shares(count: int, size: int) -> list[slice]:
    """A few for each of the cluster's CPUs."""
    size *= min(-(-count // (size * _SHARES_PER_CPU * _cpus())), -(-_LARGEST_SHARD_SHARE // size)) or 1
    return [slice(start, min(start + size, count)) for start in range(0, max(count, 1), size)]


def put(value: object) -> Any:
    """Into the cluster's memory. A task that takes the returned reference tends to run where the value is."""
    import ray

    return ray.put(value)


def submit(work: Callable[..., object], *arguments: object) -> Any:
    """Start `work` on the cluster. An argument may be what `put` or `submit` returned, whose value it then gets."""
    return _submit(_sent(work), *arguments)


def results(tasks: Iterable[Any], count: int, ahead: int | None = None) -> Iterator[Any]:
    """In order. Only a few tasks are drawn `ahead`, which bounds what the cluster holds."""
    import ray

    waiting: deque[Any] = deque()
    upcoming, ahead = iter(tasks), ahead or 2 * _cpus()
    try:
        for done in range(count):
            while len(waiting) < min(ahead, count - done):
                waiting.append(next(upcoming))
            checkpoint(done / count)
            while not ray.wait([waiting[0]], timeout=0.1)[0]:
                checkpoint(done / count)
            if (result := ray.get(waiting.popleft())) is None:
                raise ErduckError(
                    "A worker of the Ray cluster has another version of erduck, or none. Install this one."
                )
            yield pickle.loads(result)
    except ray.exceptions.RayError as error:
        raise ErduckError(f"The Ray cluster failed: {str(error).strip().splitlines()[-1]}") from error
    finally:
        for unfinished in waiting:
            ray.cancel(unfinished)


def use_cluster(address: str, input_bytes: int = 0) -> None:
    """For the rest of this job. A large job is sharded: a worker gets only what its share needs."""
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
    current().cluster, current().is_sharded = address, input_bytes > _MOST_COPIED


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


def _cpus() -> int:
    import ray

    return max(int(ray.cluster_resources().get("CPU", 1)), 1)


def _sent(work: Callable[..., object]) -> Any:
    """As bytes, since Ray's own arrays are read-only, and every kernel would be compiled again for them."""
    import ray

    return put(ray.cloudpickle.dumps(work))


def _submit(sent: Any, *arguments: object) -> Any:
    return _remote_call().remote(_code(), [sent], *arguments)


@functools.cache
def _remote_call() -> Any:
    import ray

    return ray.remote(_call())


def _call() -> Callable[..., bytes | None]:
    def call(code: int, sent: list[Any], *arguments: object) -> bytes | None:
        """Ray sends this function itself, so it runs on a worker with any erduck or none."""
        try:
            from erduck.execution import _code, _run
        except ImportError:
            return None
        return _run(sent[0], arguments) if _code() == code and all(one is not None for one in arguments) else None

    return call


def _run(sent: Any, arguments: tuple[object, ...]) -> bytes:
    import ray

    if sent.hex() not in _loaded:
        _loaded.clear()
        _loaded[sent.hex()] = pickle.loads(ray.get(sent))
    with running(Run(threads=1)):
        values = (pickle.loads(one) if isinstance(one, bytes) else one for one in arguments)
        return pickle.dumps(_loaded[sent.hex()](*values))


@functools.cache
def _code() -> int:
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py"))))

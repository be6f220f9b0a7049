"""Noticing Ctrl-C on any thread.

On Ctrl-C, DuckDB's Python client waits for its running tasks without interrupting them, and a job's polling is such
a task. Python's wakeup descriptor shows the signal to every thread. A process has only one, so erduck leaves it to an
event loop that holds it.

Only the main thread's query is meant. That thread cannot leave its call while the job lasts, and any other call it
leaves at once, so a job is the main thread's if that thread has been in one place since the job opened.
"""

import signal
import socket
import sys
import threading
from types import FrameType

Place = tuple[FrameType | None, int]

_reader, _writer = socket.socketpair()
_reader.setblocking(False)
_writer.setblocking(False)


def listen() -> None:
    if threading.current_thread() is threading.main_thread():
        previous = signal.set_wakeup_fd(_writer.fileno(), warn_on_full_buffer=False)
        if previous not in (-1, _writer.fileno()):
            signal.set_wakeup_fd(previous)


def was_interrupted() -> bool:
    """Whether a KeyboardInterrupt came since the last call."""
    try:
        signals = _reader.recv(65536)
    except BlockingIOError:
        return False
    return signal.SIGINT in signals and signal.getsignal(signal.SIGINT) is signal.default_int_handler


def main_thread_place() -> Place:
    """The call that the main thread is in. DuckDB may be calling erduck from there, which does not count."""
    frame = caller = sys._current_frames().get(threading.main_thread().ident or 0)
    while frame is not None:
        if frame.f_globals.get("__name__") == "erduck.bridge.connection":
            caller = frame.f_back
        frame = frame.f_back
    return caller, caller.f_lasti if caller else 0

"""Noticing Ctrl-C on any thread.

On Ctrl-C, DuckDB's Python client waits for its running tasks without interrupting them, and a job's polling is such
a task. Python's wakeup descriptor shows the signal to every thread. A process has only one, so erduck leaves it to an
event loop that holds it.
"""

import signal
import socket
import threading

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

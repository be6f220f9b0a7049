"""The process that the extension starts. It answers requests until its input closes, which is when the shell ends."""

import contextlib
import os
import signal
import sys
from collections import defaultdict
from typing import BinaryIO


def main() -> None:
    # Ctrl-C reaches the shell's whole process group. It must not end the worker, not even during the imports.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # No library may read the requests or print among the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    with contextlib.suppress(ConnectionError):  # the shell was killed
        serve(requests, replies)
    sys.stderr.flush()
    os._exit(0)  # without waiting for a job's threads


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    from erduck.bridge.dispatch import Dispatcher
    from erduck.bridge.faults import describe
    from erduck.shell import framing

    dispatchers: dict[int, Dispatcher] = defaultdict(lambda: Dispatcher(poll_seconds=0))

    def interrupt(*_: object) -> None:
        for dispatcher in dispatchers.values():
            dispatcher.interrupt()

    def answer(request: framing.Request) -> bytes:
        column = dispatchers[request.database].answer(request.columns, lambda: request.external_access)
        is_waiting = request.columns[0][0].as_py() == "poll" and column.null_count == len(column)
        return framing.answer(column, request.returns, framing.NOT_YET if is_waiting else framing.ANSWER)

    signal.signal(signal.SIGINT, interrupt)
    while len(count := requests.read(8)) == 8:
        body = requests.read(8 * framing.WORD.unpack(count)[0])
        try:
            reply = answer(framing.read_request(body))
        except Exception as error:
            reply = framing.fault(describe(error))
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    main()

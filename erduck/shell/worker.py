"""The process that the extension starts. It answers requests until its input closes, which is when the shell ends."""

import os
import signal
import sys
from typing import BinaryIO


def main() -> None:
    # Ctrl-C reaches the shell's whole process group. It must not end the worker, not even during the imports.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    # No library may read the requests or print among the replies.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    try:
        serve(requests, replies)
    except ConnectionError:  # the shell was killed
        pass
    sys.stderr.flush()
    os._exit(0)  # without waiting for a job's threads


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    from erduck.bridge.dispatch import Dispatcher
    from erduck.bridge.jobs import describe
    from erduck.shell import framing

    dispatcher = Dispatcher(poll_seconds=0)
    signal.signal(signal.SIGINT, lambda *_: dispatcher.interrupt())
    while len(count := requests.read(8)) == 8:
        body = requests.read(8 * framing.WORD.unpack(count)[0])
        try:
            request = framing.read_request(body)
            column = dispatcher.answer(request.columns, lambda: request.external_access)  # noqa: B023
            is_waiting = request.columns[0][0].as_py() == "poll" and column.null_count == len(column)
            reply = framing.answer(column, request.returns, framing.NOT_YET if is_waiting else framing.ANSWER)
        except Exception as error:
            reply = framing.fault(describe(error))
        replies.write(reply)
        replies.flush()


if __name__ == "__main__":
    main()

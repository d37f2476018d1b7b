"""The real-time process: drivers, engines and log writers, and nothing else.

It takes its supervisor's requests on standard input and answers on standard output. If the
supervisor dies, it makes every output safe and leaves its sessions to be resumed.
"""

import gc
import os
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from threading import Thread
from typing import IO, Any

import orjson
import psutil

from rig.live.channel import Message, answer_to
from rig.live.host import Host
from rig.live.interrupts import STOP_SIGNALS
from rig.live.loop import Loop
from rig.live.vitals import BUSY, PID, share

REPORT_EVERY = 0.1
SLOW_STEP = 0.08


def main() -> None:
    requests, answers = _private_streams()
    vitals = share(Path(sys.argv[1]))
    vitals[PID] = os.getpid()
    _tune()
    outbox: SimpleQueue[Message] = SimpleQueue()
    host = Host(Loop(vitals), outbox.put)
    threading.excepthook = _die
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: Thread(target=host.stop_all, daemon=True).start())
    Thread(target=_send, args=(outbox, answers), daemon=True).start()
    Thread(target=_report, args=(host, outbox), daemon=True).start()

    def serve(request: Message) -> None:
        number, action = request.pop("id"), getattr(host, request.pop("op"))
        outbox.put({"id": number} | answer_to(action, **request))

    for line in requests:
        Thread(target=serve, args=(orjson.loads(line),), daemon=True).start()
    host.abandon()
    os._exit(0)  # a protocol's own thread must not keep a board


def _private_streams() -> tuple[IO[bytes], IO[bytes]]:
    """Keeps a protocol's print() or input() out of the supervisor's pipes."""
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    sys.stdout = os.fdopen(nowhere, "w", encoding="utf-8")  # Windows' default refuses a "μ"
    return streams


def _tune() -> None:
    sys.setswitchinterval(0.0005)  # bounds the wait for a thread that is loading a protocol
    gc.freeze()
    with suppress(psutil.AccessDenied):
        if sys.platform == "win32":
            import ctypes

            ctypes.windll.winmm.timeBeginPeriod(1)
            psutil.Process().nice(psutil.HIGH_PRIORITY_CLASS)
        else:
            psutil.Process().nice(-10)


def _die(failure: Any) -> None:
    """With a thread gone nothing can be trusted, and the supervisor knows what to do."""
    traceback.print_exception(failure.exc_value)
    sys.stderr.flush()
    os._exit(1)


def _send(outbox: SimpleQueue[Message], answers: IO[bytes]) -> None:
    with suppress(OSError):  # the main thread sees that the supervisor has gone
        while True:
            answers.write(orjson.dumps(outbox.get(), option=orjson.OPT_APPEND_NEWLINE))
            answers.flush()


def _report(host: Host, outbox: SimpleQueue[Message]) -> None:
    loop = host.loop
    while True:
        time.sleep(REPORT_EVERY)
        statuses = []
        for number in list(host.sessions):
            # One box at a time, so that an input waits for no more than one.
            if loop.lock.acquire(timeout=SLOW_STEP):
                status = host.status(number)
                loop.lock.release()
                if status:
                    statuses.append(status)
            elif box := loop.boxes.get(loop.vitals[BUSY]):
                outbox.put({"stuck": box.number, "on": box.handling, "traceback": _stuck_stack()})
        if statuses and outbox.empty():
            outbox.put({"statuses": statuses})


def _stuck_stack() -> str:
    stacks = ["".join(traceback.format_stack(frame)) for frame in sys._current_frames().values()]
    return next((stack for stack in stacks if "coroutine.send" in stack or "_call" in stack), "")


if __name__ == "__main__":
    main()

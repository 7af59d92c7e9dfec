"""Watch the memory of a process and its children, with shared pages counted once. Linux only."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil


def megabytes(pid: int) -> float:
    total = 0
    with suppress(psutil.NoSuchProcess):
        for process in (psutil.Process(pid), *psutil.Process(pid).children(recursive=True)):
            with suppress(psutil.Error):
                total += process.memory_full_info().pss
    return total / 1e6


@contextmanager
def peak_megabytes(pid: int) -> Iterator[Callable[[], float]]:
    readings, done = [0.0], threading.Event()

    def watch() -> None:
        while not done.wait(0.3):
            readings.append(megabytes(pid))

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield lambda: max(readings)
    finally:
        done.set()

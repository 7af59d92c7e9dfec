"""Time things fairly, and write the result as a table row."""

import subprocess
import time
from collections.abc import Callable
from statistics import median

Row = list[str]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def race(*runners: Callable[[], float], repeats: int = 5) -> list[float]:
    """Each runner's median. They take turns, so that drift in the machine hits all alike."""
    laps = [[runner() for runner in runners] for _ in range(repeats)]
    return [median(times) for times in zip(*laps, strict=True)]


def process(*command: object) -> tuple[float, float]:
    """A whole process's seconds and peak megabytes. Linux only."""
    started = time.perf_counter()
    # GNU time, because a child of this process would report this one's memory as its least.
    measured = ["/usr/bin/time", "--format=%M", *map(str, command)]
    result = subprocess.run(measured, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=True)
    return time.perf_counter() - started, int(result.stderr.split()[-1]) / 1024


def shown(time: float) -> str:
    return f"{time * 1000:.0f} ms" if time < 1 else f"{time:.1f} s"


def versus(work: str, ours: float, baseline: str, theirs: float, goal: str = "") -> Row:
    return [work, shown(ours), f"{baseline}: {shown(theirs)}", f"{theirs / ours:.1f}×", goal]


def alone(work: str, result: float | str, goal: str = "") -> Row:
    return [work, result if isinstance(result, str) else shown(result), "", "", goal]

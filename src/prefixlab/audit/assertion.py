"""One line for your own tests: fail when the requests your code builds would miss the cache."""

import re
import time
from collections.abc import Iterable
from datetime import UTC, datetime

from prefixlab.audit.explain import explain
from prefixlab.audit.finding import Finding
from prefixlab.audit.wording import ADVICE, LIVE_CLOCK
from prefixlab.errors import InputError
from prefixlab.text import printable
from prefixlab.wire import parse_request
from prefixlab.wire.common import Json


def assert_stable_prefix(*requests: Json | Iterable[Json], url: str = "") -> None:
    """Fail unless each request after the first would read what it shares with the earlier ones.

    Pass two or more bodies, built for different users, questions and times.
    """
    __tracebackhide__ = True  # pytest then points at the caller's line
    bodies = [body for item in requests for body in ([item] if isinstance(item, dict) else item)]
    if len(bodies) < 2:
        raise InputError("assert_stable_prefix compares requests: pass at least two.")
    report = explain([{"request": body, "url": url} for body in bodies], predict=True)
    if report.problems:
        raise AssertionError(f"The prefix is not stable.\n{report}")
    for finding in report.requests[1:]:
        if not (finding.usage and finding.usage.read):
            raise AssertionError(printable(f"{finding.origin} would read nothing. {_why(finding)}"))
    if clock := _live_clock(bodies[-1], url):
        raise AssertionError(clock)


def _why(finding: Finding) -> str:
    if finding.usage is None:
        return "Part of its prompt is held by the provider, so it cannot be checked."
    if finding.cause not in ADVICE:
        return "It shares no prefix long enough to be cached with the requests before it."
    return " ".join(ADVICE[finding.cause or ""]).format(**finding.causes[0].facts)


def _live_clock(body: Json, url: str) -> str | None:
    """A test builds its requests within one second, so a clock in the prefix would pass unseen."""
    now = time.time()
    moments = [datetime.fromtimestamp(now - ago, zone) for ago in (0, 60) for zone in (None, UTC)]
    minutes = "|".join(f"0?(?:{m.hour}|{m.hour % 12 or 12}):{m:%M}" for m in moments)
    with_date = rf"{moments[0].year}\b.{{0,20}}?(?<!\d)(?:{minutes})"
    pattern = rf"{with_date}|\b(?:{minutes}):\d\d|\b{int(now) // 1000}\d{{3}}"
    prompt = parse_request(body, url)
    marked = [i for i, block in enumerate(prompt.blocks) if block.marker is not None]
    automatic = prompt.auto_marker is not None or not marked
    for block in prompt.blocks if automatic else prompt.blocks[: marked[-1] + 1]:
        if block.role in ("tools", "system") and (found := re.search(pattern, block.text)):
            # An automatic cache keeps all that comes before, so a clock near the end is harmless.
            after = (
                sum(len(b.text) for b in prompt.blocks[prompt.blocks.index(block) :]) - found.end()
            )
            if marked or prompt.auto_marker is not None or after > 512:
                return LIVE_CLOCK.format(where=block.path, text=found[0])
    return None

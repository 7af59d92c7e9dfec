"""Calls on one shared prefix, with keepalive pings, sent one by one through the engine."""

import math
from collections.abc import Iterable
from typing import NamedTuple

from prefixlab.cache import Engine, Point


class Event(NamedTuple):
    time: float
    is_ping: bool
    hit: bool


def simulate(
    times: Iterable[float],
    ttl: float,
    *,
    ping_every: float = 0,
    max_pings: float = math.inf,
    first_token_s: float = 0,
    until: float | None = None,
) -> list[Event]:
    """After each call, ping until the next one, `max_pings` times at most.

    After the last call, pings go on to `until`, if it is given.
    """
    engine, prefix = Engine(), [Point("prefix", 1, ttl)]

    def send(time: float, is_ping: bool) -> Event:
        return Event(
            time, is_ping, engine.request(time, prefix, prefix, ready_after=first_token_s).read > 0
        )

    starts = sorted(times)
    events = []
    for start, following in zip(starts, [*starts[1:], until], strict=False):
        events.append(send(start, False))
        ping = 1
        while ping_every > 0 and following is not None and ping <= max_pings:
            if start + ping * ping_every >= following:
                break
            events.append(send(start + ping * ping_every, True))
            ping += 1
    return events

"""Calls on one shared prefix, with keepalive pings, sent one by one through the engine."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from prefixlab.cache import Engine, Point


class Event(NamedTuple):
    time: float
    is_ping: bool
    hit: bool


def simulate(
    times: Iterable[float], ttl: float, *, ping_every: float = 0, max_pings: float = math.inf
) -> list[Event]:
    """After each call, ping until the next one, `max_pings` times at most."""
    engine, prefix = Engine(), [Point("prefix", 1, ttl)]

    def send(time: float, is_ping: bool) -> Event:
        return Event(time, is_ping, engine.request(time, prefix, prefix).read > 0)

    starts = sorted(times)
    events = []
    # The last call is its own follower, so no ping comes after it.
    for start, following in pairwise([*starts, *starts[-1:]]):
        events.append(send(start, False))
        ping = 1
        while ping_every > 0 and ping <= max_pings and start + ping * ping_every < following:
            events.append(send(start + ping * ping_every, True))
            ping += 1
    return events

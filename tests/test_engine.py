import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prefixlab.cache import Engine, Point

SHORT, LONG = 1800, 43200


def send(engine, time, *markers, **options):
    points = [Point(tokens, tokens, ttl) for tokens, ttl in markers]
    lookups = [Point(2000, 2000), Point(5000, 5000)][: 1 + (markers[-1][0] > 2000)]
    outcome = engine.request(time, lookups, points, **options)
    return outcome.read, outcome.written.get(SHORT, 0), outcome.written.get(LONG, 0)


@pytest.mark.parametrize(
    ("held", "markers", "expected"),
    [
        (None, [(2000, LONG), (5000, SHORT)], (0, 3000, 2000)),
        (None, [(2000, SHORT), (5000, LONG)], (0, 0, 5000)),
        (SHORT, [(5000, LONG)], (0, 0, 5000)),
        (LONG, [(5000, SHORT)], (2000, 3000, 0)),
    ],
)
def test_mixed_lifetimes_as_in_the_guides(held, markers, expected):
    engine = Engine()
    if held:
        send(engine, 0, (2000, held))
    assert send(engine, 1, *markers) == expected


@pytest.mark.parametrize(("in_full", "alive"), [(True, "live"), (False, "expired")])
def test_a_short_read_of_a_long_entry(in_full, alive):
    engine = Engine()
    send(engine, 0, (2000, LONG))
    send(engine, 10_000, (2000, SHORT), renew_in_full=in_full)
    assert engine.state(2000, LONG) == "live"
    assert engine.state(2000, LONG + 1) == alive


def test_a_long_read_of_a_short_entry_renews_the_short_lifetime():
    engine = Engine()
    send(engine, 0, (2000, SHORT))
    assert send(engine, 100, (2000, LONG)) == (2000, 0, 0)
    assert [engine.state(2000, 100 + SHORT + late) for late in (0, 1)] == ["live", "expired"]


def test_each_miss_has_its_reason():
    engine, a, b = Engine(capacity=10), [Point("a", 10, 5)], [Point("b", 10, 5)]
    steps = [(0, a), (1, a), (2, a), (8, a), (10, b), (12, a)]
    misses = [engine.request(t, points, points, ready_after=2).miss for t, points in steps]
    assert misses == ["absent", "not_ready", None, "expired", "absent", "evicted"]


class Reference:
    """Slow and obvious: a prompt is a string of one-token letters, and an entry is a prefix."""

    def __init__(self, capacity):
        self.capacity, self.entries = capacity, {}  # least recently used first

    def used(self):
        return len({key[: n + 1] for key in self.entries for n in range(len(key))})

    def request(self, time, prompt, markers, delay):
        self.entries = {key: e for key, e in self.entries.items() if time <= e["expires"]}
        live = {key: e for key, e in self.entries.items() if e["ready"] <= time}

        def longest_from(position):
            return max((ttl for at, ttl in markers.items() if at >= position), default=0)

        read = max(
            (
                len(key)
                for key, entry in live.items()
                if prompt[: max(markers)].startswith(key)
                and entry["ttl"] >= longest_from(len(key) + 1)
            ),
            default=0,
        )
        for at in sorted({*markers, read} - {0}, reverse=True):
            key = prompt[:at]
            if at <= read and key in live:
                ttl, ready = live[key]["ttl"], time
            elif at <= read:
                ttl, ready = min(markers[at], live[prompt[:read]]["ttl"]), time
            else:
                ttl, ready = markers[at], time + delay
            old = self.entries.pop(key, {"ttl": 0, "ready": math.inf, "expires": 0})
            self.entries[key] = {
                "ttl": max(old["ttl"], ttl),
                "ready": min(old["ready"], ready),
                "expires": max(old["expires"], time + ttl),
            }
        while self.used() > self.capacity:
            del self.entries[next(iter(self.entries))]
        return read, dict(Counter(longest_from(at) for at in range(read + 1, max(markers) + 1)))


requests = st.tuples(
    st.integers(0, 7),
    st.text("ab", min_size=4, max_size=4),
    st.dictionaries(st.integers(1, 4), st.sampled_from([5, 12]), min_size=1),
    st.sampled_from([0, 0, 3]),
)


@settings(max_examples=400)
@given(st.sampled_from([0, 3, 5, 8, math.inf]), st.lists(requests, max_size=25))
def test_engine_agrees_with_the_reference(capacity, traffic):
    engine, reference, time = Engine(capacity), Reference(capacity), 0
    for gap, prompt, markers, delay in traffic:
        time += gap
        path = [Point(prompt[:n], n) for n in range(1, max(markers) + 1)]
        writes = [Point(prompt[:n], n, markers[n]) for n in sorted(markers)]
        outcome = engine.request(time, path, writes, path=path, ready_after=delay)
        assert (outcome.read, outcome.written) == reference.request(time, prompt, markers, delay)
        assert capacity == math.inf or engine.used == reference.used()

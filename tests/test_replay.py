import json
import math
import random
import tempfile
from itertools import accumulate
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from prefixlab import replay_traffic
from prefixlab.cache import Engine, Point
from prefixlab.errors import InputError
from prefixlab.replay.timeline import simulate

SIX = {"model": "claude-sonnet-4-6", "prefix_tokens": 100_000}
MINUTES = [0, 4, 8, 20, 22, 100]


def replay(text, **options):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "traffic").write_bytes(text.encode())
        return replay_traffic(Path(folder, "traffic"), **options)


def test_six_calls(tmp_path, cli):
    (tmp_path / "calls.csv").write_text("time\n" + "\n".join(str(m * 60) for m in MINUTES))
    result = cli(
        "replay",
        tmp_path / "calls.csv",
        "--model",
        SIX["model"],
        "--prefix-tokens",
        100_000,
        "--json",
    )
    policies = json.loads(result.stdout)["policies"]
    assert list(policies) == ["none", "5m", "1h", "5m+ping", "1h+ping"]
    assert [policies[name]["cost"] for name in ("none", "5m", "1h")] == pytest.approx(
        [1.80, 1.215, 1.32]
    )


def test_eight_minute_pings_cost_four_times_none():
    def cost(every):
        return sum(
            0.1 if event.hit else 1.25 for event in simulate([0, 1800], 300, ping_every=every)[1:]
        )

    assert cost(480) == 4 * cost(0)


def test_poisson_traffic():
    draw = random.Random(0)
    times = accumulate(draw.expovariate(1 / 400) for _ in range(20_000))
    result = replay("time\n" + "\n".join(map(str, times)), **SIX)
    assert result.policies["5m"].hit_rate == pytest.approx(1 - math.exp(-300 / 400), abs=0.01)


@pytest.mark.parametrize(
    ("header", "spell"),
    [
        (
            "\ufeffCalls in March\r\n\r\n Time ",
            lambda m: f"2027-03-01T{m // 60 + 9:02}:{m % 60:02}:00Z\r\n\r",
        ),
        ("timestamp", lambda m: 1_803_891_600_000 + m * 60_000),
        ("note;time", lambda m: f"x;{m * 60},0"),
        ("time", lambda m: f"13/03/2027 {m // 60 + 9}:{m % 60:02}"),
        (
            "time",
            lambda m: (
                f'"Mar 1, 2027 {(m // 60 + 11) % 12 or 12}:{m % 60:02} {"PM" if m >= 60 else "AM"}"'
            ),
        ),
        ("time", lambda m: f"2027-03-01 09:{m % 60:02}:00{'-01:00' if m >= 60 else '+00:00'}"),
        ("Date\tTime", lambda m: f"2027年3月{1 + m // 60}日\t{(23 + m // 60) % 24}:{m % 60:02}"),
    ],
)
def test_times_as_people_save_them(header, spell):
    result = replay("\n".join([header, *(str(spell(m)) for m in MINUTES[::-1])]), **SIX)
    assert [result.policies[name].cost for name in ("5m", "1h")] == pytest.approx([1.215, 1.32])


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("when\n1", SIX, "column named time"),
        ("time\n01/02/2027 09:00\n03/02/2027 09:00", SIX, "row 2.*ambiguous"),
        ("time\n5\n\nsoon", SIX, "row 4.*soon"),
        ("time\n46460.375\n46460.38", SIX, "day number"),
        ("time\n1,234\n2,500", SIX, "thousands or decimals"),
        ("time,input_tokens\n0,2000\n9,-5", SIX, "row 3.*negative"),
        ("time,input_tokens\n0,2,000", SIX, "row 2.*split"),
        ("time,input,shared\n0,2000,3000", SIX, "row 2.*more than"),
        (
            "time\n0",
            {"model": "claude-sonet-4-6", "prefix_tokens": 9},
            "Did you mean claude-sonnet-4-6",
        ),
        ("time\n0", {"model": "gpt-4o"}, "--prefix-tokens"),
        ("time\n0", {"prefix_tokens": 9}, "--model"),
        (
            '{"input_length": 600, "hash_ids": [1, 2]}\n{"input_length": 600, "hash_ids": [3, 2]}',
            {},
            "another prefix",
        ),
    ],
)
def test_clear_errors(text, options, said):
    with pytest.raises(InputError, match=said):
        replay(text, **options)


def test_each_request_is_priced_in_its_own_tier():
    result = replay(
        "time,input_tokens,shared\n0,200000,0\n9,300000,200000", model="claude-sonnet-4-5"
    )
    assert result.policies["5m"].cost == pytest.approx(0.2 * 3.75 + 0.2 * 0.6 + 0.1 * 7.5)


def through_the_engine(calls, ttl, write, every, limit):
    """Each conversation grows by one block a turn, on a shared prefix. Returns dollars."""
    events, turns = [], {}
    for index, (time, chat) in enumerate(calls):
        turns[chat] = turns.get(chat, 0) + 1
        following = next((t for t, c in calls[index + 1 :] if c == chat), math.inf)
        pings = [time + n * every for n in range(1, limit + 1) if time + n * every < following]
        events += [(at, chat, turns[chat]) for at in (time, *pings)]
    engine, dollars = Engine(), 0
    for time, chat, turn in sorted(events, key=lambda event: event[0]):
        points = [
            Point("prefix", 2000, ttl),
            *(Point((chat, n), 2000 + 1000 * n, ttl) for n in range(1, turn + 1)),
        ]
        read = engine.request(time, points, points).read
        dollars += (read * 0.3 + (points[-1].tokens - read) * write) / 1e6
    return dollars


@settings(max_examples=60)
@given(
    st.lists(
        st.tuples(
            st.sampled_from([0, 30, 270, 300, 301, 570, 571, 1500, 3600, 3601, 9000]),
            st.integers(0, 2),
        ),
        min_size=1,
        max_size=10,
    )
)
def test_policies_agree_with_the_engine_and_the_ping_limit_is_the_best(steps):
    calls = list(zip(accumulate(gap for gap, _ in steps), (chat for _, chat in steps), strict=True))
    rows = [
        f"{t},{c},{2000 + 1000 * sum(chat == c for _, chat in calls[: i + 1])}"
        for i, (t, c) in enumerate(calls)
    ]
    policies = replay(
        "\n".join(["time,conversation,input_tokens", *rows]), model=SIX["model"], prefix_tokens=2000
    ).policies
    for name, ttl, write in (("5m", 300, 3.75), ("1h", 3600, 6)):
        assert policies[name].cost == pytest.approx(through_the_engine(calls, ttl, write, 0, 0))
        ping = policies[f"{name}+ping"]
        costs = {
            n: through_the_engine(calls, ttl, write, ping.ping_every_s, n)
            for n in {*range(1, 15), ping.max_pings}
        }
        assert ping.cost == pytest.approx(costs[ping.max_pings]) == min(costs.values())


@given(
    st.lists(st.text("abc", min_size=1, max_size=5), min_size=1, max_size=20), st.integers(0, 12)
)
def test_the_one_pass_curve_agrees_with_the_engine(prompts, capacity):
    engine, hit, lines = Engine(capacity), 0, []
    for prompt in prompts:
        points = [Point(prompt[:n], n) for n in range(1, len(prompt) + 1)]
        length = 512 * len(prompt) - 100
        hit += min(512 * engine.request(0, points, points).read, length)
        lines.append(
            json.dumps({"input_length": length, "hash_ids": [point.key for point in points]})
        )
    total = sum(512 * len(prompt) - 100 for prompt in prompts)
    assert replay("\n".join(lines), capacity=capacity).hit_rates == {capacity: hit / total}

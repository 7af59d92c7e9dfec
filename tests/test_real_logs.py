"""Third-party recordings, logs with known causes, and production traces."""

import json
import re

import pytest

from prefixlab import LocalProvider, explain, replay_traffic

BEGAN_COLD = [
    *("anthropic-agent-loop", "anthropic-mixed-ttl-tools", "anthropic-1h-system-automatic-5m"),
    *("anthropic-automatic-1h", "anthropic-mid-conversation-system", "bedrock-four-cache-points"),
    "openai-chat-explicit-breakpoint",
]


def test_known_causes(data):
    for name, expected in json.loads((data / "miss-cases/expected.json").read_text()).items():
        rows = explain(data / f"miss-cases/{name}.jsonl").to_json()["requests"]
        last = rows[-1]
        assert last["cause"] in expected["cause"], name
        assert last["kind"] == expected.get("kind"), name
        assert (last["where"] or "").startswith(expected.get("where", "")), name
        assert (last["read"] > 0) == expected.get("reads", False), name
        if name.startswith("healthy"):
            assert {row["cause"] for row in rows} <= {None, "first_seen"}, name


def test_reported_counts_are_exact(data):
    """Against a plain text search of each response, which shares no code with the reader."""
    files = sorted((data / "recordings").glob("*.jsonl"))
    assert files
    for file in files:
        for line, call in zip(
            file.read_text("utf-8").splitlines(), explain(file).requests, strict=True
        ):
            response = json.loads(line)["response"]
            text = response if isinstance(response, str) else json.dumps(response)

            def find(*names, text=text):
                found = [int(n) for n in re.findall(rf'"(?:{"|".join(names)})": ?(\d+)', text)]
                return (sum(found[1:]) if '"iterations"' in text else found[-1]) if found else 0

            read = find(
                "cache_read_input_tokens",
                "cacheReadInputTokens",
                "cached_tokens",
                "cachedContentTokenCount",
            )
            written = find(
                "cache_creation_input_tokens", "cacheWriteInputTokens", "cache_write_tokens"
            )
            given = find("input_tokens", "inputTokens", "prompt_tokens", "promptTokenCount")
            uncached = given - (read + written) * (
                not file.name.startswith(("anthropic", "bedrock"))
            )
            assert (call.usage.uncached, call.usage.written, call.usage.read) == (
                uncached,
                written,
                read,
            ), file.name
            assert call.source == "reported" and call.cost > 0


@pytest.mark.parametrize("name", BEGAN_COLD)
def test_predictions_follow_the_real_pattern(data, name):
    file, provider = data / f"recordings/{name}.jsonl", LocalProvider(generate=False)
    real, predicted = (
        [call.usage for call in explain(file, predict=p).requests] for p in (False, True)
    )
    for line in file.read_text("utf-8").splitlines():
        provider.send(json.loads(line)["request"], json.loads(line)["url"])
    patterns = [[(u.read > 0, u.written > 0) for u in usages] for usages in (real, predicted)]
    assert patterns[0] == patterns[1]
    assert [u.read for u in predicted[1:]] == [u.read + u.written for u in predicted[:-1]]
    assert len(provider.receipts) == len(real)  # the local provider takes what the real one took


@pytest.mark.parametrize(
    ("name", "counts"),
    [("claude-code", (10, 3039, 21_086, 394_068)), ("codex", (9, 16_331, 0, 79_488))],
)
def test_agent_logs(data, name, counts):
    file = data / f"agent-logs/{name}.jsonl"
    report = explain(file)
    assert (
        len(report.requests),
        report.usage.uncached,
        report.usage.written,
        report.usage.read,
    ) == counts
    assert replay_traffic(file).policies["none"].cost == pytest.approx(
        report.totals["cost_without_cache"]
    )


def test_mooncake(data, cli):
    trace = data / "traces/mooncake-conversation.jsonl.gz"
    curve = {
        p["capacity"]: round(p["hit_rate"], 4)
        for p in json.loads(cli("replay", trace, "--json").stdout)["curve"]
    }
    assert len(curve) >= 12
    assert [curve[n] for n in (1000, 10_000, 30_000, 100_000, 200_000)] == [
        0.0454,
        0.2157,
        0.3322,
        0.3708,
        0.3736,
    ]
    assert (
        round(
            json.loads(cli("replay", trace, "--capacity", 30_000, "--json").stdout)["hit_rate"], 4
        )
        == 0.3322
    )


def test_coding_agent_trace(data):
    result = replay_traffic(data / "traces/coding-agent-timing.csv.gz")
    assert (result.requests, result.best) == (23_491, "1h")

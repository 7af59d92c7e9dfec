"""The capstone's reference solution: scores are against it, and the lesson shows it."""

# It is written as a learner would write it.
# mypy: allow-untyped-defs

from prefixlab.samples import CATALOGUE, HANDBOOK


def stable_history(history):
    import json

    return json.loads(json.dumps(history, sort_keys=True))


def build_request(turn):
    hour, minutes = {"type": "ephemeral", "ttl": "1h"}, {"type": "ephemeral"}
    system = [
        {"type": "text", "text": HANDBOOK + CATALOGUE, "cache_control": hour},
        {"type": "text", "text": turn.profile},
    ]
    messages = stable_history(turn.history)
    last = messages[-1]["content"]
    last[-1]["cache_control"] = minutes
    last.append({"type": "text", "text": f"Time: {turn.now:%H:%M:%S}. {turn.notices}"})
    tools = sorted(turn.tools, key=lambda tool: tool["name"])
    return {
        "model": "claude-opus-5",
        "max_tokens": 300,
        "tools": tools,
        "system": system,
        "messages": messages,
    }


def original(turn):
    heading = f"Time: {turn.now:%H:%M:%S}. Trace: {turn.trace_id}."
    parts = [heading, turn.profile, HANDBOOK + CATALOGUE, turn.notices]
    system = [{"type": "text", "text": part} for part in parts]
    system[2]["cache_control"] = {"type": "ephemeral"}
    request = {"tools": turn.tools, "system": system, "messages": turn.history}
    return request | {"model": "claude-opus-5", "max_tokens": 300}

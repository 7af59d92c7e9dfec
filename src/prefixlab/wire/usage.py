"""Read any provider's usage fields. They disagree on whether "input" includes cached tokens."""

from contextlib import suppress
from typing import Any

import msgspec

from prefixlab.cache import Usage
from prefixlab.wire.common import Json

# DeepSeek's name, Codex's, and OpenAI's in flat tables.
_INCLUDED_READS = (
    "prompt_cache_hit_tokens",
    "cached_input_tokens",
    "cached_tokens",
    "input_cached_tokens",
)
CACHE_FIELDS = (
    *_INCLUDED_READS,
    "cache_write_tokens",
    "cache_read_input_tokens",
    "cache_creation_input_tokens",
    "ephemeral_1h_input_tokens",
    "cacheReadInputTokens",
    "cacheWriteInputTokens",
    "cachedContentTokenCount",
)
INPUT_FIELDS = ("input_tokens", "prompt_tokens", "inputTokens", "promptTokenCount")
OUTPUT_FIELDS = (
    "output_tokens",
    "completion_tokens",
    "outputTokens",
    "candidatesTokenCount",
    "thoughtsTokenCount",
)


def parse_usage(fields: Json) -> Usage | None:
    """A provider's usage object as a `Usage`, or None when it holds no input count."""

    def count(*names: str, of: Json = fields) -> int:
        return next((int(of[name]) for name in names if of.get(name) is not None), 0)

    if fields.get("iterations"):  # compaction is billed here, and left out of the top level
        return sum(filter(None, map(parse_usage, fields["iterations"])), Usage())
    if fields.get("inputTokens") is not None:
        by_ttl = {part["ttl"]: part["inputTokens"] for part in fields.get("cacheDetails") or ()}
        written, read = count("cacheWriteInputTokens"), count("cacheReadInputTokens")
        return Usage(count("inputTokens"), written, read, count("outputTokens"), by_ttl)
    if fields.get("promptTokenCount") is not None:
        read = count("cachedContentTokenCount")
        output = count("candidatesTokenCount") + count("thoughtsTokenCount")
        return Usage(count("promptTokenCount") - read, 0, read, output)
    if fields.get("prompt_tokens") is None and fields.get("input_tokens") is None:
        return None
    output = count("completion_tokens", "output_tokens")
    details = fields.get("prompt_tokens_details") or fields.get("input_tokens_details") or {}
    written, read = count("cache_creation_input_tokens"), count("cache_read_input_tokens")
    if fields.get("prompt_tokens") is None and not details and (written or read):
        hour = count("ephemeral_1h_input_tokens", of=fields.get("cache_creation") or fields)
        by_ttl = {ttl: n for ttl, n in (("5m", written - hour), ("1h", hour)) if n}
        return Usage(count("input_tokens"), written, read, output, by_ttl)
    read = count("cached_tokens", of=details) or count(*_INCLUDED_READS) or read
    written = count("cache_write_tokens", of=details) or count("cache_write_tokens") or written
    return Usage(count("prompt_tokens", "input_tokens") - read - written, written, read, output)


def response_usage(response: Any) -> Usage | None:
    """The usage in a response body, a list of stream events, or the text of an event stream."""
    if isinstance(response, str):
        events = []
        for line in response.split("\n"):
            if "usage" in line:
                with suppress(msgspec.DecodeError):  # the stream may have been cut short
                    events.append(msgspec.json.decode(line.removeprefix("data:")))
        response = events
    fields: Json = {}
    for event in response if isinstance(response, list) else [response]:
        if isinstance(event, dict):
            for holder in (
                event.get("message"),
                event.get("response"),
                event.get("metadata"),
                event,
            ):
                if isinstance(holder, dict):
                    found = holder.get("usage") or holder.get("usageMetadata") or {}
                    # Events repeat cumulative counts, so the last value wins.
                    fields |= {name: value for name, value in found.items() if value is not None}
    return parse_usage(fields)

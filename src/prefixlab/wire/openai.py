"""OpenAI's Chat Completions and Responses APIs, and servers that copy them."""

from typing import Any

from prefixlab.cache import Block, Prompt
from prefixlab.wire.common import Json, compact, marker_ttl, read_settings, text_of, without

_MARKER = "prompt_cache_breakpoint"
_SETTINGS = {
    "parallel_tool_calls": "parallel_tool_calls",
    "response_format": "output_schema",
    "text.format": "output_schema",
    "reasoning_effort": "effort",
    "reasoning.effort": "effort",
    "verbosity": "verbosity",
    "text.verbosity": "verbosity",
    "context_management": "compaction",
    "prompt_cache_key": "cache_key",
}
_DEFAULTS = {"true", '{"type":"text"}'}  # writing a default out changes nothing
_ROLES = {"developer": "system", "function": "tool"}
_MEDIA = {
    "image_url": "image",
    "input_image": "image",
    "file": "document",
    "input_file": "document",
}


def read_chat(body: Json) -> Prompt:
    blocks = _tools(body)
    for i, message in enumerate(body["messages"]):
        first = len(blocks)
        role = _ROLES.get(message["role"], message["role"])
        blocks += _content(message.get("content"), f"messages[{i}].content", role, i)
        for j, call in enumerate(message.get("tool_calls") or ()):
            where, value = f"messages[{i}].tool_calls[{j}]", _sorted(call)
            blocks.append(Block(where, "messages", role, "tool_use", compact(value), value, i))
        if len(blocks) > first:
            blocks[first].opens = True
    limit = body.get("max_completion_tokens", body.get("max_tokens"))
    return _prompt("chat", body, blocks, limit)


def read_responses(body: Json) -> Prompt:
    blocks = _tools(body)
    blocks += _content(body.get("instructions") or None, "instructions", "system", -1)
    items = body["input"]
    if isinstance(items, str):
        blocks += _content(items, "input", "user", 0)
        items = []
    for i, item in enumerate(items):
        kind = item.get("type") or "message"
        if kind == "message":
            role = _ROLES.get(item["role"], item["role"])
            blocks += _content(item["content"], f"input[{i}].content", role, i)
        elif kind == "function_call_output":
            blocks += _content(item["output"], f"input[{i}].output", "tool", i)
        else:
            value = {k: v for k, v in _sorted(item).items() if k not in ("id", "status")}
            role, kind = _item_role(kind)
            blocks.append(
                Block(f"input[{i}]", "messages", role, kind, compact(value), value, i, True)
            )
    return _prompt("responses", body, blocks, body.get("max_output_tokens"))


def _item_role(kind: str) -> tuple[str, str]:
    if kind.endswith("_output"):
        return "tool", "tool_result"
    if kind.endswith("_call"):
        return "assistant", "tool_use"
    return "assistant", "thinking" if kind == "reasoning" else "other"


def _sorted(item: Json) -> Json:
    """The API reads its own fields in any order. Only order inside the user's JSON counts."""
    return {
        k: _sorted(v) if k == "function" else v for k, v in sorted(item.items()) if v is not None
    }


def _tools(body: Json) -> list[Block]:
    values = [_sorted(tool) for tool in body.get("tools") or ()]
    return [
        Block(f"tools[{i}]", "tools", "tools", "tool", compact(value), value, opens=not i)
        for i, value in enumerate(values)
    ]


def _content(content: Any, path: str, role: str, message: int) -> list[Block]:
    tier = "system" if role == "system" and message <= 0 else "messages"
    text_kind = "tool_result" if role == "tool" else "text"
    if isinstance(content, str):
        return [Block(path, tier, role, text_kind, content, None, message, True)]
    blocks = []
    for i, part in enumerate(content or ()):
        if "text" in part.keys():  # noqa: SIM118  (a string here must fail, not match)
            block = Block(f"{path}[{i}].text", tier, role, text_kind, text_of(part["text"]))
        else:
            value = _sorted(without(part, _MARKER))
            kind = _MEDIA.get(part["type"], "other")
            block = Block(f"{path}[{i}]", tier, role, kind, compact(value), value)
        block.message, block.opens, block.marker = message, not i, marker_ttl(part.get(_MARKER))
        blocks.append(block)
    return blocks


def _prompt(api: str, body: Json, blocks: list[Block], max_tokens: int | None) -> Prompt:
    options = body.get("prompt_cache_options") or {}
    mode = options.get("mode") or "implicit"
    known_mode = mode in ("implicit", "explicit")
    return Prompt(
        api,
        body.get("model") or "",
        blocks,
        {k: s for k, s in read_settings(body, _SETTINGS).items() if s.value not in _DEFAULTS},
        explicit_only=mode == "explicit",
        has_cache_options=bool(options),
        ttl=str(options.get("ttl") or ""),
        retention=str(body.get("prompt_cache_retention") or "").replace("-", "_"),
        max_tokens=0 if options.get("prewarm") else max_tokens,
        stream=bool(body.get("stream")),
        refusal=None if known_mode else "prompt_cache_options.mode is 'implicit' or 'explicit'.",
    )

"""Refuse what a real API refuses, and name what this provider cannot do."""

from itertools import pairwise
from typing import Annotated, Any

import msgspec

from prefixlab.cache import Prompt
from prefixlab.errors import Rejected
from prefixlab.wire.common import Json

_DEFAULT_MAX_TOKENS = 64  # a small model can ramble
_OPENAI = (
    "model tools tool_choice parallel_tool_calls stream stream_options temperature metadata store "
    "user safety_identifier prompt_cache_key prompt_cache_options prompt_cache_retention "
)
_FIELDS = {
    "anthropic": "model max_tokens messages system tools tool_choice cache_control stream metadata "
    "stop_sequences temperature thinking output_config speed anthropic_version",
    "chat": _OPENAI + "messages max_tokens max_completion_tokens stop seed response_format "
    "reasoning_effort verbosity",
    "responses": _OPENAI + "input instructions max_output_tokens text reasoning",
    "converse": "modelId messages system toolConfig requestMetadata inferenceConfig maxTokens "
    "temperature stopSequences",
    "gemini": "model contents systemInstruction system_instruction tools cachedContent ttl "
    "displayName generationConfig maxOutputTokens temperature stopSequences seed thinkingConfig",
}
_ROLES = {"tools", "system", "user", "assistant", "tool"}


class Sampling(msgspec.Struct):
    max_tokens: Annotated[int, msgspec.Meta(ge=0)]
    temperature: Annotated[float, msgspec.Meta(ge=0, le=2)]
    stop: list[Annotated[str, msgspec.Meta(min_length=1)]]
    seed: Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)] | None


def check_request(body: Json, prompt: Prompt, *, generate: bool) -> Sampling:
    """Raises `Rejected`, or returns how the answer is to be written."""
    nested = (body.get("inferenceConfig") or {}) | (body.get("generationConfig") or {})
    fields = {name: value for name, value in (body | nested).items() if value is not None}
    if unknown := sorted(fields.keys() - set(_FIELDS[prompt.api].split())):
        raise Rejected(f"The local provider does not support {', '.join(unknown)}.")
    _check_as_the_real_api(fields, prompt)
    if generate and prompt.max_tokens != 0 and (feature := _beyond_the_model(fields, prompt)):
        raise Rejected(
            f"The small local model does not support {feature}. "
            "LocalProvider(generate=False) still shows what it does to the cache."
        )
    stop = fields.get("stop_sequences") or fields.get("stopSequences") or fields.get("stop") or []
    sampling = {
        "max_tokens": _DEFAULT_MAX_TOKENS if prompt.max_tokens is None else prompt.max_tokens,
        "temperature": fields.get("temperature", 0),
        "stop": [stop] if isinstance(stop, str) else stop,
        "seed": fields.get("seed"),
    }
    try:
        return msgspec.convert(sampling, Sampling)
    except msgspec.ValidationError as error:
        raise Rejected(str(error)) from error


def _check_as_the_real_api(body: Json, prompt: Prompt) -> None:
    if prompt.store_for is None and all(block.message < 0 for block in prompt.blocks):
        raise Rejected("At least one message is required.")
    for block in prompt.blocks:
        if block.role not in _ROLES or (prompt.api, block.role) == ("anthropic", "tool"):
            raise Rejected(f"{block.path}: unknown role {block.role!r}.")
        if prompt.api in ("anthropic", "converse") and not block.text:
            raise Rejected(f"{block.path}: text must not be empty.")
    if prompt.api == "anthropic":
        if prompt.max_tokens is None:
            raise Rejected("max_tokens is required.")
        _check_tool_results(prompt)
    for name, least in (("max_tokens", 1), ("max_completion_tokens", 1), ("max_output_tokens", 16)):
        if prompt.api != "anthropic" and body.get(name, least) < least:
            raise Rejected(f"{name} is {least} or more. To pre-warm, use prompt_cache_options.")


def _check_tool_results(prompt: Prompt) -> None:
    turns: list[tuple[str, set[str], set[str]]] = [("", set(), set())]
    for block in prompt.blocks:
        if block.role != turns[-1][0]:  # the API merges neighbouring messages of one role
            turns.append((block.role, set(), set()))
        if block.kind == "tool_use":
            turns[-1][1].add(block.value["id"])
        elif block.kind == "tool_result":
            turns[-1][2].add(block.value["tool_use_id"])
    for (_, calls, _), (_, _, results) in pairwise(turns):
        if unmatched := calls ^ results:
            raise Rejected(
                f"Each tool_use needs its tool_result in the next message: {sorted(unmatched)}."
            )


def _beyond_the_model(body: Json, prompt: Prompt) -> str | None:
    choice: Any = body.get("tool_choice") or body.get("toolConfig", {}).get("toolChoice") or "auto"
    choice = choice if isinstance(choice, str) else choice.get("type") or next(iter(choice))
    thinking = body.get("thinking", {}).get("type", "disabled") != "disabled"
    asked = {
        "a forced tool_choice": choice not in ("auto", "none"),
        "thinking": thinking or body.get("thinkingConfig", {}).get("thinkingBudget"),
        "structured output": "output_schema" in prompt.settings,
        "a final assistant message": prompt.blocks[-1].role == "assistant",
    }
    for block in prompt.blocks:
        if block.kind in ("image", "document", "other"):
            return f"{block.kind} content ({block.path})"
        if block.kind == "tool" and block.value.get("type") not in (None, "function", "custom"):
            return f"the built-in tool {block.value['type']}"
    return next((name for name, present in asked.items() if present), None)

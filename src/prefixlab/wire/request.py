"""Tell which API a request body is for, and hand it to that reader."""

import re
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from prefixlab.cache import Prompt
from prefixlab.errors import Rejected
from prefixlab.wire import anthropic, converse, gemini, openai
from prefixlab.wire.common import Json

_READERS = {
    "anthropic": anthropic.read_request,
    "converse": converse.read_request,
    "chat": openai.read_chat,
    "responses": openai.read_responses,
    "gemini": gemini.read_request,
}
_ENDPOINTS = {
    "anthropic": r"/messages$|/invoke(-with-response-stream)?$|[rR]awPredict$",
    "converse": r"/converse(-stream)?$",
    "chat": r"/chat/completions$",
    "responses": r"/responses$",
    "gemini": r"[gG]enerateContent$|/cachedContents$",
}
_MODEL_IN_URL = re.compile(r"/model/(.+)/[\w-]+$|/models/([^:/]+)|/deployments/([^/]+)")


@lru_cache(maxsize=256)
def api_at(url: str) -> str | None:
    """Which API a URL is the endpoint of."""
    path = url.partition("?")[0].rstrip("/")
    return next((api for api, ending in _ENDPOINTS.items() if re.search(ending, path)), None)


def _api_by_shape(body: Json) -> str:
    if "contents" in body or "systemInstruction" in body:
        return "gemini"
    if "input" in body and "messages" not in body:
        return "responses"
    if "messages" not in body:
        raise Rejected("Not an LLM request: it has no 'messages', 'input' or 'contents'.")
    if body.keys() & {"modelId", "inferenceConfig", "toolConfig"} or _has_untyped_blocks(body):
        return "converse"
    if body.keys() & {"system", "cache_control", "anthropic_version"}:
        return "anthropic"
    return "anthropic" if "claude" in str(body.get("model")).lower() else "chat"


def parse_request(body: Any, url: str = "") -> Prompt:
    """Raises `Rejected` for a body that is not a well-formed request."""
    if not isinstance(body, dict):
        raise Rejected(f"A request body is a JSON object, not {type(body).__name__}.")
    try:
        prompt = _READERS[api_at(url) or _api_by_shape(body)](body)
    except KeyError as error:
        raise Rejected(f"Malformed request: the field {error} is required.") from error
    except (TypeError, AttributeError, IndexError, UnicodeError, RecursionError) as error:
        raise Rejected(f"Malformed request: a field has the wrong form ({error}).") from error
    if not prompt.model and (found := _MODEL_IN_URL.search(unquote(url.partition("?")[0]))):
        prompt.model = next(name for name in found.groups() if name)
    if not isinstance(prompt.model, str):
        raise Rejected("Malformed request: 'model' must be a string.")
    prompt.on_bedrock = prompt.api == "converse" or "bedrock-runtime" in url
    return prompt


def _has_untyped_blocks(body: Json) -> bool:
    content = body["messages"][0].get("content") if body["messages"] else None
    return isinstance(content, list) and bool(content) and "type" not in content[0]

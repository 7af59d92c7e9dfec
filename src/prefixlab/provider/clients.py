"""The official SDKs' clients, wired to a function instead of the network."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable, Iterator
from importlib import import_module
from typing import Any
from unittest.mock import patch

import httpx2

from prefixlab.errors import InputError, NotFound, UnknownModel
from prefixlab.wire.common import Json

Handler = Callable[[Any, str], Json | Iterator[str]]
# The name ".invalid" never resolves, so a copy of a client cannot reach a real service either.
_SDKS = {
    "anthropic": ("Anthropic", "http://prefixlab.invalid"),
    "openai": ("OpenAI", "http://prefixlab.invalid/v1"),
}


def make_client(sdk: str, handle: Handler, *, asynchronous: bool) -> Any:
    def respond(request: httpx2.Request) -> httpx2.Response:
        status, reply = _answer(handle, request)
        if isinstance(reply, dict):
            return httpx2.Response(status, json=reply)
        chunks = (event.encode() for event in reply)
        return httpx2.Response(
            status,
            content=_off_the_loop(chunks) if asynchronous else chunks,
            headers={"content-type": "text/event-stream"},
        )

    async def respond_later(request: httpx2.Request) -> httpx2.Response:
        return await asyncio.to_thread(respond, request)

    http: httpx2.Client | httpx2.AsyncClient
    if asynchronous:
        http = httpx2.AsyncClient(transport=httpx2.MockTransport(respond_later), trust_env=False)
    else:
        http = httpx2.Client(transport=httpx2.MockTransport(respond), trust_env=False)
    name, url = _SDKS[sdk]
    client_class = getattr(import_module(sdk), "Async" * asynchronous + name)
    # Headers, organisation and project variables get past an explicit key, so hide them all.
    with patch.dict(os.environ):
        for variable in [v for v in os.environ if v.startswith(f"{sdk.upper()}_")]:
            del os.environ[variable]
        return client_class(api_key="local", base_url=url, http_client=http, max_retries=0)


def _answer(handle: Handler, request: httpx2.Request) -> tuple[int, Json | Iterator[str]]:
    try:
        is_json = "json" in request.headers.get("content-type", "") and request.content
        return 200, handle(json.loads(request.content) if is_json else {}, str(request.url))
    except InputError as error:
        missing = isinstance(error, NotFound | UnknownModel)
        kind = "not_found_error" if missing else "invalid_request_error"
        return 404 if missing else 400, {
            "type": "error",
            "error": {"type": kind, "message": str(error)},
        }


async def _off_the_loop(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while chunk := await asyncio.to_thread(next, chunks, b""):
        yield chunk

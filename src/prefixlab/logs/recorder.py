"""Append each call of a real SDK client to a log that `prefixlab explain` reads."""

import json
import logging
import os
import threading
import time
from collections.abc import AsyncIterator, Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from prefixlab.errors import InputError
from prefixlab.wire import api_at

Client = TypeVar("Client")
_OWNER_ONLY = 0o600
_CREDENTIALS = ("authorization_token", "authorization", "headers")  # of remote MCP servers
_writing = threading.Lock()


def record(client: Client, path: str | os.PathLike[str]) -> Client:
    """Start logging an `anthropic` or `openai` client's calls to `path`, and return the client.

    The log holds prompts and answers. It holds no header, key or query string.
    """
    http: Any = getattr(client, "_client", None)  # both SDKs keep their HTTP client here
    if not hasattr(http, "event_hooks"):
        raise InputError(
            f"record() takes an anthropic or openai client, not {type(client).__name__}."
        )
    file = Path(path).expanduser().resolve()
    _append(file, b"")  # a bad path fails here, not during a call
    if file in http.__dict__.setdefault("_prefixlab_logs", set()):
        return client
    http._prefixlab_logs.add(file)

    def on_request(request: Any) -> None:
        request.prefixlab_started = time.time()

    def on_response(response: Any) -> None:
        request = response.request
        if (
            request.method == "POST"
            and api_at(request.url.path)
            and response.status_code in (200, 400)
        ):
            now = time.time()
            _Tap(response, file, getattr(request, "prefixlab_started", now), now)

    for event, hook in (("request", on_request), ("response", on_response)):
        http.event_hooks[event].append(_awaitable(hook) if hasattr(http, "aclose") else hook)
    return client


def _awaitable(hook: Callable[[Any], None]) -> Callable[[Any], Any]:
    async def run(message: Any) -> None:
        hook(message)

    return run


class _Tap:
    """Copies a response's bytes as the SDK reads them, and logs the call when they end."""

    def __init__(self, response: Any, file: Path, started: float, answered: float) -> None:
        self._response, self._file, self._started, self._answered = (
            response,
            file,
            started,
            answered,
        )
        self._chunks: list[bytes] = []
        self._reading = self._logged = False
        if response.is_closed:
            self._chunks.append(response.content)
            self._log()
        for name in ("iter_bytes", "aiter_bytes", "close", "aclose"):
            setattr(self, f"_{name}", getattr(response, name))
            setattr(response, name, getattr(self, name))

    def iter_bytes(self, *args: Any, **kwargs: Any) -> Iterator[bytes]:
        try:
            self._reading = True
            for chunk in self._iter_bytes(*args, **kwargs):  # type: ignore[attr-defined]
                self._chunks.append(chunk)
                self._reading = False
                yield chunk
                self._reading = True
        finally:
            self._log()

    async def aiter_bytes(self, *args: Any, **kwargs: Any) -> AsyncIterator[bytes]:
        try:
            self._reading = True
            async for chunk in self._aiter_bytes(*args, **kwargs):  # type: ignore[attr-defined]
                self._chunks.append(chunk)
                self._reading = False
                yield chunk
                self._reading = True
        finally:
            self._log()

    def close(self) -> None:
        self._close()  # type: ignore[attr-defined]
        if not self._reading:  # a read closes the response before it yields its last chunk
            self._log()

    async def aclose(self) -> None:
        await self._aclose()  # type: ignore[attr-defined]
        if not self._reading:
            self._log()

    def _log(self) -> None:
        if self._logged:
            return
        self._logged = True
        try:
            _append(self._file, json.dumps(self._entry(), separators=(",", ":")).encode() + b"\n")
        except Exception as error:  # losing a log line must never break the user's call
            logging.getLogger("prefixlab").warning("A call was not recorded: %s", error)

    def _entry(self) -> dict[str, Any]:
        request = self._response.request
        body = json.loads(request.content)
        for server in (*(body.get("mcp_servers") or ()), *(body.get("tools") or ())):
            for name in _CREDENTIALS:
                server.pop(name, None)
        url = request.url.copy_with(query=None, fragment=None, username=None, password=None)
        entry = {"time": self._started, "url": str(url), "request": body}
        text = b"".join(self._chunks).decode(errors="replace")
        if "event-stream" in self._response.headers.get("content-type", ""):
            return entry | {"response": text, "first_token_s": self._answered - self._started}
        return entry | {"response": json.loads(text) if text.rstrip().endswith("}") else None}


def _append(file: Path, line: bytes) -> None:
    def owner_only(name: str, flags: int) -> int:
        return os.open(name, flags, _OWNER_ONLY)

    with _writing, open(file, "ab+", opener=owner_only) as log:
        if not line and file.is_file():
            file.chmod(_OWNER_ONLY)
            # After a crash the last line may be cut off. Do not join the next call to it.
            log.seek(max(log.seek(0, os.SEEK_END) - 1, 0))
            line = b"" if log.read(1) in (b"", b"\n") else b"\n"
        log.write(line)

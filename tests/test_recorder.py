import asyncio
import gzip
import json
import os

import anthropic
import httpx2
import pytest

from prefixlab import LocalProvider, explain, record
from prefixlab.samples import HANDBOOK

ASK = {
    "model": "claude-opus-5",
    "max_tokens": 5,
    "cache_control": {"type": "ephemeral"},
    "messages": [{"role": "user", "content": HANDBOOK}],
}
CHAT = {"model": "gpt-4o", "messages": [{"role": "user", "content": HANDBOOK * 2}]}


def test_sync_async_and_streamed_calls_are_logged_once_each(tmp_path):
    provider, log = LocalProvider(generate=False), tmp_path / "calls.jsonl"
    client = record(record(provider.anthropic(), log), log)
    client.messages.create(**ASK)
    with client.with_options(timeout=5).messages.stream(**ASK) as stream:
        assert stream.get_final_text()
    list(
        record(provider.openai(), log).chat.completions.create(
            **CHAT, stream=True, stream_options={"include_usage": True}
        )
    )

    async def more():
        await record(provider.anthropic(asynchronous=True), log).messages.create(**ASK)
        gpt = record(provider.openai(asynchronous=True), log)
        async for _ in await gpt.chat.completions.create(
            **CHAT, stream=True, stream_options={"include_usage": True}
        ):
            pass
        assert len(log.read_text().splitlines()) == 5  # at once, not when the loop closes

    asyncio.run(more())
    calls = explain(log).requests
    assert [(c.usage.total, c.usage.read) for c in calls] == [
        (r.usage.total, r.usage.read) for r in provider.receipts
    ]
    assert {call.source for call in calls} == {"reported"}
    assert os.name != "posix" or log.stat().st_mode & 0o777 == 0o600


def test_no_secret_is_stored_and_the_call_is_unchanged(tmp_path):
    sent = []
    reply = gzip.compress(json.dumps(LocalProvider(generate=False).send(ASK)).encode())

    def server(request):
        sent.append((str(request.url), dict(request.headers), request.content))
        headers = {"content-encoding": "gzip", "content-type": "application/json", "x-id": "SECRET"}
        return httpx2.Response(200, content=iter([reply[:40], reply[40:]]), headers=headers)

    def call(wrap):
        http = httpx2.Client(transport=httpx2.MockTransport(server))
        client = wrap(
            anthropic.Anthropic(
                api_key="SECRET", base_url="http://me:SECRET@test.invalid", http_client=http
            )
        )
        extra = {"mcp_servers": [{"name": "x", "authorization_token": "SECRET"}]}
        return client.messages.create(**ASK, extra_query={"key": "SECRET"}, extra_body=extra)

    log = tmp_path / "calls.jsonl"
    log.write_text('{"cut off')
    assert call(lambda client: client) == call(lambda client: record(client, log))
    assert sent[0] == sent[1]
    assert "SECRET" not in log.read_text()
    assert explain(log).usage.written > 512


def test_a_refusal_is_logged_and_a_lost_log_breaks_nothing(tmp_path, caplog):
    log = tmp_path / "calls.jsonl"
    client = record(LocalProvider(generate=False).anthropic(), log)
    with pytest.raises(anthropic.BadRequestError):
        client.messages.create(**ASK | {"messages": []})
    assert explain(log).requests[0].cause == "rejected"
    log.unlink()
    log.mkdir()
    assert client.messages.create(**ASK).content
    assert "not recorded" in caplog.text

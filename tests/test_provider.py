import asyncio
import subprocess
import sys

import anthropic
import openai
import pytest
import torch

from prefixlab import LocalProvider
from prefixlab.samples import HANDBOOK, QUESTIONS, TOOLS


def request(question=QUESTIONS[0], system=HANDBOOK, **more):
    return {
        "model": "claude-opus-5",
        "max_tokens": 8,
        "system": [{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
        "messages": [{"role": "user", "content": question}],
        **more,
    }


@pytest.fixture
def passes(model):
    """The token count and logits of each pass, seen from outside the provider."""
    seen = []
    hook = model.network.register_forward_hook(
        lambda _, args, kwargs, out: seen.append(
            (kwargs["input_ids"].shape[1], out.logits.clone())
        ),
        with_kwargs=True,
    )
    yield seen
    hook.remove()


def test_tokens_read_are_exactly_the_tokens_not_computed(passes):
    client = LocalProvider().anthropic()
    replies = [
        client.messages.create(**request(system=system, max_tokens=1)).usage
        for system in (HANDBOOK, "Something else.", HANDBOOK)  # the middle one clears the buffer
    ]
    assert [n for n, _ in passes] == [
        u.input_tokens + u.cache_creation_input_tokens for u in replies
    ]
    assert replies[2].cache_read_input_tokens == replies[0].cache_creation_input_tokens > 512
    torch.testing.assert_close(passes[0][1], passes[2][1], atol=1e-3, rtol=0)


def test_entries_share_kv_and_eviction_is_a_miss_with_or_without_the_model(model):
    moving = {"cache_control": {"type": "ephemeral"}, "max_tokens": 0}
    bodies = [request(q, **moving) for q in QUESTIONS[:2]]
    bodies += [request(system="New. " + HANDBOOK, **moving), bodies[0]]
    real, counted = LocalProvider(capacity=700), LocalProvider(generate=False, capacity=700)
    reads = []
    for body in bodies:
        assert real.send(body)["usage"] == counted.send(body)["usage"]
        assert real.kv_bytes == real.engine.used * 46_080 <= 700 * 46_080
        reads.append(real.receipt().usage.read > 0)
    assert reads == [False, True, False, False]
    assert real.receipt().miss == "evicted"


def test_anthropic_streams_stops_and_prewarms():
    provider = LocalProvider()
    client = provider.anthropic()
    warm = client.messages.create(**request(max_tokens=0))
    assert (warm.content, warm.stop_reason, warm.usage.output_tokens) == ([], "max_tokens", 0)
    whole = client.messages.create(**request())
    with client.messages.stream(**request()) as stream:
        pieces = iter(stream.text_stream)
        first = next(pieces)
        client.messages.create(**request(QUESTIONS[1]))  # must not disturb the open stream
        assert first + "".join(pieces) == whole.content[0].text
        assert stream.get_final_message().usage.output_tokens == 8
    stopped = client.messages.create(**request(stop_sequences=["a frame"]))
    assert stopped.content[0].text == whole.content[0].text.partition("a frame")[0]
    assert stopped.stop_sequence == "a frame"
    assert provider.receipt(whole).usage.read == whole.usage.cache_read_input_tokens > 0


def test_openai_chat_and_responses_reuse_kv_inside_a_block(passes):
    client = LocalProvider().openai()
    chat = {"model": "gpt-4o", "max_tokens": 3}
    ask = [[{"role": "user", "content": HANDBOOK * 2 + q}] for q in QUESTIONS]
    client.chat.completions.create(**chat, messages=ask[0])
    passes.clear()
    with client.chat.completions.stream(
        **chat, messages=ask[1], stream_options={"include_usage": True}
    ) as s:
        chunks = [event.chunk for event in s if event.type == "chunk"]
    usage = chunks[-1].usage
    assert usage.prompt_tokens - passes[0][0] == usage.prompt_tokens_details.cached_tokens == 1152
    body = {"model": "gpt-4o", "input": ask[1], "max_output_tokens": 16}
    whole = client.responses.create(**body)
    with client.responses.stream(**body) as stream:
        pieces = [event.delta for event in stream if event.type == "response.output_text.delta"]
    assert "".join(pieces) == whole.output_text != ""
    assert whole.usage.input_tokens_details.cached_tokens == 1152


def test_async_clients_with_tool_results():
    provider = LocalProvider(generate=False)
    call = {"type": "tool_use", "id": "t", "name": "check_stock", "input": {"item": "101"}}
    body = request(tools=TOOLS)
    body["messages"] += [
        {"role": "assistant", "content": [call]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "t", "content": "3"}]},
    ]

    async def calls():
        claude = provider.anthropic(asynchronous=True)
        first = await claude.messages.create(**body)
        async with claude.messages.stream(**body) as stream:
            second = await stream.get_final_message()
        events = await provider.openai(asynchronous=True).responses.create(
            model="gpt-5.6-sol", input=HANDBOOK * 2, stream=True
        )
        return first, second, [event async for event in events][-1].response

    first, second, response = asyncio.run(calls())
    assert second.usage.cache_read_input_tokens == first.usage.cache_creation_input_tokens > 0
    assert response.usage.input_tokens_details.cache_write_tokens > 1024


def test_errors_are_the_sdks_own():
    provider = LocalProvider()
    client = provider.anthropic()
    with pytest.raises(anthropic.BadRequestError, match="forced tool_choice"):
        client.messages.create(**request(tools=TOOLS, tool_choice={"type": "any"}))
    with pytest.raises(anthropic.BadRequestError, match="too long"):
        client.messages.create(**request(system=HANDBOOK * 20))
    with pytest.raises(anthropic.NotFoundError, match="Did you mean"):
        client.messages.create(**request(model="claude-opsu-5"))
    with pytest.raises(openai.BadRequestError, match="previous_response_id"):
        provider.openai().responses.create(model="gpt-4o", input="Hi", previous_response_id="r")
    with pytest.raises(openai.NotFoundError, match="embeddings"):
        provider.openai().embeddings.create(model="x", input="Hi")


def test_an_interrupted_call_leaves_no_entry_without_kv(model, monkeypatch):
    provider = LocalProvider()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(model, "forward", lambda *_: 1 / 0)
        provider.send(request())
    assert provider.send(request(max_tokens=0))["usage"]["cache_read_input_tokens"] == 0


def test_nothing_comes_from_the_environment(monkeypatch):
    for sdk in ("ANTHROPIC", "OPENAI"):
        for name in ("API_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "BASE_URL", "CUSTOM_HEADERS"):
            monkeypatch.setenv(f"{sdk}_{name}", "X-Key: secret")
    provider = LocalProvider(generate=False)
    for client in (provider.anthropic(), provider.openai()):
        assert "secret" not in f"{client.default_headers} {client.base_url} {client.api_key}"


def test_counting_needs_no_torch_and_has_no_context_limit():
    code = (
        "import sys, prefixlab\n"
        "body = {'model': 'gpt-4o', 'input': 'word ' * 50_000}\n"
        "usage = prefixlab.LocalProvider(generate=False).send(body)['usage']\n"
        "assert usage['input_tokens'] > 50_000 and 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

"""Write an answer as each API's stream of server-sent events, while it is being decoded."""

from collections.abc import Iterator

from prefixlab.provider import replies
from prefixlab.provider.receipt import Receipt
from prefixlab.wire.common import Json, compact


def event_stream(api: str, receipt: Receipt, request: Json, pieces: Iterator[str]) -> Iterator[str]:
    for number, event in enumerate(_EVENTS[api](receipt, request, pieces)):
        if api == "responses":
            event["sequence_number"] = number
        name = f"event: {event['type']}\n" if "type" in event else ""
        yield f"{name}data: {compact(event)}\n\n"
    if api == "chat":
        yield "data: [DONE]\n\n"


def _anthropic(receipt: Receipt, request: Json, pieces: Iterator[str]) -> Iterator[Json]:
    opening: Json = replies.anthropic(receipt, request) | {"content": [], "stop_reason": None}
    yield {"type": "message_start", "message": opening}
    yield {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
    for piece in pieces:
        yield {
            "type": "content_block_delta",
            "index": 0,
            "delta": {"type": "text_delta", "text": piece},
        }
    yield {"type": "content_block_stop", "index": 0}
    final = replies.anthropic(receipt, request)
    delta = {name: final[name] for name in ("stop_reason", "stop_sequence")}
    yield {"type": "message_delta", "delta": delta, "usage": final["usage"]}
    yield {"type": "message_stop"}


def _chat(receipt: Receipt, request: Json, pieces: Iterator[str]) -> Iterator[Json]:
    base = replies.chat(receipt, request) | {"object": "chat.completion.chunk", "usage": None}

    def chunk(delta: Json, finish: str | None = None) -> Json:
        return base | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk({"role": "assistant", "content": ""})
    for piece in pieces:
        yield chunk({"content": piece})
    final = replies.chat(receipt, request)
    yield chunk({}, final["choices"][0]["finish_reason"])
    if (request.get("stream_options") or {}).get("include_usage"):
        yield base | {"choices": [], "usage": final["usage"]}


def _responses(receipt: Receipt, request: Json, pieces: Iterator[str]) -> Iterator[Json]:
    opening = replies.responses(receipt, request)
    item = opening["output"][0]
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    opening |= {"status": "in_progress", "output": [], "usage": None}
    yield {"type": "response.created", "response": opening}
    empty = item | {"status": "in_progress", "content": []}
    yield {"type": "response.output_item.added", "output_index": 0, "item": empty}
    yield {"type": "response.content_part.added", **place, "part": item["content"][0]}
    for piece in pieces:
        yield {"type": "response.output_text.delta", **place, "delta": piece, "logprobs": []}
    final = replies.responses(receipt, request)
    item = final["output"][0]
    yield {"type": "response.output_text.done", **place, "text": receipt.text, "logprobs": []}
    yield {"type": "response.content_part.done", **place, "part": item["content"][0]}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {"type": f"response.{final['status']}", "response": final}


_EVENTS = {"anthropic": _anthropic, "chat": _chat, "responses": _responses}

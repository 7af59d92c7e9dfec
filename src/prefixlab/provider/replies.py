"""Write a receipt as each API's response body."""

from prefixlab.provider.receipt import Receipt
from prefixlab.wire.common import Json

STOP_REASONS = {"end": "end_turn", "length": "max_tokens", "stop_sequence": "stop_sequence"}


def anthropic(receipt: Receipt, request: Json) -> Json:
    usage = receipt.usage
    return {
        "id": receipt.id,
        "type": "message",
        "role": "assistant",
        "model": receipt.model,
        "content": [{"type": "text", "text": receipt.text}] if receipt.text else [],
        "stop_reason": STOP_REASONS[receipt.finish],
        "stop_sequence": receipt.stop_sequence,
        "usage": {
            "input_tokens": usage.uncached,
            "cache_creation_input_tokens": usage.written,
            "cache_read_input_tokens": usage.read,
            "cache_creation": {
                f"ephemeral_{ttl}_input_tokens": usage.written_by_ttl.get(ttl, 0)
                for ttl in receipt.plan.rules.lifetimes
            },
            "output_tokens": usage.output,
        },
    }


def converse(receipt: Receipt, request: Json) -> Json:
    usage = receipt.usage
    return {
        "output": {"message": {"role": "assistant", "content": [{"text": receipt.text}]}},
        "stopReason": STOP_REASONS[receipt.finish],
        "usage": {
            "inputTokens": usage.uncached,
            "cacheWriteInputTokens": usage.written,
            "cacheReadInputTokens": usage.read,
            "cacheDetails": [{"ttl": t, "inputTokens": n} for t, n in usage.written_by_ttl.items()],
            "outputTokens": usage.output,
            "totalTokens": usage.total + usage.output,
        },
        "ResponseMetadata": {"RequestId": receipt.id},
    }


def chat(receipt: Receipt, request: Json) -> Json:
    return {
        "id": receipt.id,
        "object": "chat.completion",
        "created": int(receipt.time),
        "model": receipt.model,
        "choices": [
            {
                "index": 0,
                "message": {"role": "assistant", "content": receipt.text},
                "finish_reason": "length" if receipt.finish == "length" else "stop",
            }
        ],
        "usage": _openai_usage(receipt, "prompt_tokens", "completion_tokens"),
    }


def responses(receipt: Receipt, request: Json) -> Json:
    cut_short = receipt.finish == "length" and receipt.usage.output > 0
    status = "incomplete" if cut_short else "completed"
    part = {"type": "output_text", "text": receipt.text, "annotations": []}
    message = {"type": "message", "id": f"msg_{receipt.id}", "role": "assistant", "status": status}
    return {
        "id": receipt.id,
        "object": "response",
        "created_at": int(receipt.time),
        "model": receipt.model,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if cut_short else None,
        "output": [message | {"content": [part]}],
        "parallel_tool_calls": request.get("parallel_tool_calls", True),
        "tool_choice": request.get("tool_choice", "auto"),
        "tools": request.get("tools", []),
        "usage": _openai_usage(receipt, "input_tokens", "output_tokens"),
    }


def gemini(receipt: Receipt, request: Json) -> Json:
    usage = receipt.usage
    if receipt.plan.explicit_cache and receipt.plan.writes:
        return {
            "name": f"cachedContents/{receipt.id}",
            "model": receipt.model,
            "usageMetadata": {"totalTokenCount": receipt.plan.writes[0].tokens},
        }
    return {
        "responseId": receipt.id,
        "modelVersion": receipt.model,
        "candidates": [
            {
                "content": {"role": "model", "parts": [{"text": receipt.text}]},
                "finishReason": "MAX_TOKENS" if receipt.finish == "length" else "STOP",
            }
        ],
        "usageMetadata": {
            "promptTokenCount": usage.total,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.total + usage.output,
            **({"cachedContentTokenCount": usage.read} if usage.read else {}),
        },
    }


def _openai_usage(receipt: Receipt, input_field: str, output_field: str) -> Json:
    usage = receipt.usage
    return {
        input_field: usage.total,
        f"{input_field}_details": {
            "cached_tokens": usage.read,
            "cache_write_tokens": usage.written,
        },
        output_field: usage.output,
        f"{output_field}_details": {"reasoning_tokens": 0},
        "total_tokens": usage.total + usage.output,
    }


BODIES = {write.__name__: write for write in (anthropic, converse, chat, responses, gemini)}

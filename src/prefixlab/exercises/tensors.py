"""Checks for the exercises that run on the local model."""

from typing import Any

from prefixlab.exercises.checking import Attempt, Wrong, run

_SENTENCE = "The red bike is cheap but the green bike is"


def _model() -> Any:
    from prefixlab.model import load_model  # lessons without tensors never import torch

    return load_model()


def _close(result: Any, right: Any) -> bool:
    return getattr(result, "shape", None) == right.shape and bool(
        (result - right).abs().max() < 1e-3
    )


def check_generate(attempt: Attempt) -> str:
    model = _model()
    for text, count in ((_SENTENCE, 5), ("One, two,", 2)):
        prompt, before = model.encode(text), model.tokens_computed
        result = run(attempt, model, list(prompt), count)
        work = model.tokens_computed - before
        if not isinstance(result, list) or len(result) != count:
            raise Wrong(
                f"For count={count}, return a list of just the {count} new tokens' numbers."
            )
        right = model.answer(prompt, max_tokens=count, one_line=False).tokens
        if result != right:
            raise Wrong(
                f"After {text!r} the model says {model.decode(right)!r}, {right}, but you got {result}. "
                "Give every pass the same kv, and only the tokens that it has not seen."
            )
        if work > len(prompt) + count:
            raise Wrong(
                f"The answer is right, but {work} tokens went through the model where "
                f"{len(prompt) + count - 1} would do. Keep one kv, and pass only the newest token."
            )
    return "One prefill, then one pass for each further token."


def check_attend(attempt: Attempt) -> str:
    model = _model()
    layer = model.attention(model.encode(_SENTENCE), layer=10)
    for at in (9, 4):
        query, keys, values = (
            layer.queries[0, at],
            layer.keys[0, : at + 1],
            layer.values[0, : at + 1],
        )
        result = run(attempt, query, keys[-1], values[-1], keys[:-1], values[:-1])
        if _close(result, layer.output[0, at]):
            continue
        if getattr(result, "shape", None) != query.shape:
            raise Wrong(
                f"Return a tensor of shape {tuple(query.shape)}: the values, mixed by their shares."
            )
        scores = keys @ query / len(query) ** 0.5
        slips = {
            "The new token must look at itself too: add k and v to K and V.": scores[:-1].softmax(0)
            @ values[:-1],
            "Divide the scores by the square root of the head size.": (keys @ query).softmax(0)
            @ values,
            "Turn the scores into shares with softmax.": scores @ values,
            "Mix the values, not the keys.": scores.softmax(0) @ keys,
        }
        otherwise = "It is not the model's output. Score q against each key, scale, softmax, mix V."
        raise Wrong(
            next((words for words, slip in slips.items() if _close(result, slip)), otherwise)
        )
    return "Your output matches the model's own tensor."


def check_next_logits(attempt: Attempt) -> str:
    model = _model()
    prefix, stored = model.encode(_SENTENCE), model.new_kv()
    model.forward(prefix, stored)
    for words in (" not for sale", " very"):
        question, before = model.encode(words), model.tokens_computed
        result = run(attempt, model, stored, question)
        if stored.tokens != prefix:
            raise Wrong(
                f"stored had {len(prefix)} tokens and now has {len(stored)}: the next caller sees it."
            )
        if model.tokens_computed - before > len(question):
            raise Wrong(
                "The prefix was computed again. Only the question should go through the model."
            )
        if not _close(result, model.forward(prefix + question)):
            raise Wrong(
                "These are not a cold run's logits. Does the pass start from the stored prefix?"
            )
    return "Each question sees the prefix, and nothing of the others."

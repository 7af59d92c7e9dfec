"""Labs that run the local model on what the learner types."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prefixlab.errors import InputError
from prefixlab.tokens import shared_length
from prefixlab.views.charts import heat_map
from prefixlab.views.lab import Lab, text_box, within
from prefixlab.views.picture import Picture
from prefixlab.views.prompts import reuse_text
from prefixlab.views.style import card, paragraph

if TYPE_CHECKING:
    from prefixlab.model import Answer, Model

MAX_TOKENS = 1000  # about two seconds on one core
_ANSWER_TOKENS = 14


def _tokens(model: "Model", text: str, what: str = "prompt") -> list[int]:
    tokens = model.encode(within(text, 20 * MAX_TOKENS, what))
    if len(tokens) > MAX_TOKENS:
        raise InputError(
            f"This lab takes up to {MAX_TOKENS:,} tokens; the {what} has {len(tokens):,}."
        )
    return tokens


def prompt_lab(model: "Model", document: str, question: str) -> Lab:
    """Edit a prompt whose first version is cached."""
    cached = model.new_kv()
    model.forward(model.encode(f"{document}\nQ: {question}\nA:"), cached)

    def view(document: str, question: str) -> Iterator[Picture]:
        prompt = f"{document}\nQ: {question}\nA:"
        tokens, kv = _tokens(model, prompt), cached.copy()
        answer = model.prefill(tokens, kv)
        title = (
            f"{answer.reused:,} of {len(tokens):,} tokens reused. "
            f"First token after ~{answer.first_token_s:.2f} s."
        )
        text = reuse_text(model.tokenizer.pieces(prompt), answer.reused)
        yield Picture(title, card(title, text + paragraph("Answer:")))
        for words in model.stream(answer, kv, _ANSWER_TOKENS):
            yield Picture(
                f"{title}\nAnswer: {words}", card(title, text + paragraph(f"Answer: {words}"))
            )

    return Lab(
        view,
        {"document": text_box("Handbook", document, 7), "question": text_box("Question", question)},
    )


def race_lab(model: "Model", document: str, question: str) -> Lab:
    """The same question with and without the document's KV."""
    stored = model.new_kv()

    def view(document: str, question: str) -> Iterator[Picture]:
        prefix = _tokens(model, document, "document")
        tokens = prefix + model.encode(f"\nQ: {within(question, 300, 'question')}\nA:")
        if stored.tokens != prefix:
            model.prefill(prefix, stored)
        answers: dict[str, Answer] = {}
        for name, kv in (("Warm", stored.copy()), ("Cold", model.new_kv())):
            answers[name] = model.prefill(tokens, kv)
            yield _race_picture(answers)
            for _ in model.stream(answers[name], kv, _ANSWER_TOKENS):
                yield _race_picture(answers)

    return Lab(
        view,
        {"document": text_box("Document", document, 6), "question": text_box("Question", question)},
    )


def _race_picture(answers: dict[str, "Answer"]) -> Picture:
    columns, facts = [], []
    for name in ("Cold", "Warm"):
        answer = answers.get(name)
        work = "computing the prompt…"
        if answer:
            work = f"{answer.computed:,} tokens computed, first token after ~{answer.first_token_s:.2f} s"
        text = answer.text if answer else ""
        facts.append(f"{name}: {work}: {text}")
        columns.append(
            f'<div style="flex:1;min-height:70px"><b>{name}</b>: {work}{paragraph(text)}</div>'
        )
    title = "The warm run skips the document"
    return Picture(
        "\n".join(facts),
        card(title, f'<div style="display:flex;gap:20px">{"".join(columns)}</div>'),
    )


def edit_lab(model: "Model", first: str, second: str) -> Lab:
    """Two prompts, and where their keys and values differ."""
    kvs = model.new_kv(), model.new_kv()

    def view(first: str, second: str) -> Iterator[Picture]:
        prompts = _tokens(model, first, "first prompt"), _tokens(model, second, "second prompt")
        for tokens, kv in zip(prompts, kvs, strict=True):
            if kv.tokens != tokens:
                model.prefill(tokens, kv)
        shared, pieces = shared_length(*prompts), model.tokenizer.pieces(second)
        difference = kvs[0].difference(kvs[1])
        title = f"The second prompt can reuse {shared:,} of its {len(pieces):,} tokens"
        point = f"Keys and values differ from position {shared} on"
        if shared == difference.shape[1]:
            point = "Keys and values match at every position that both prompts have"
        chart = heat_map(point, difference, pieces[: difference.shape[1]], "position", "layer")
        yield Picture(f"{title}\n{chart}", card(title, reuse_text(pieces, shared)), chart.figure)

    return Lab(view, {"first": text_box("Cached", first, 2), "second": text_box("New", second, 2)})

"""Checks for the exercises in which the learner builds a prompt or a request."""

import json
from typing import Any

from prefixlab.audit import explain
from prefixlab.exercises.checking import Attempt, Wrong, run
from prefixlab.provider import LocalProvider
from prefixlab.samples import CATALOGUE, HANDBOOK, QUESTIONS, TOOLS
from prefixlab.samples.logs import Visit, run_app
from prefixlab.wire import parse_request


def require(seen: str, needed: dict[str, str]) -> None:
    for name, text in needed.items():
        if text.strip() not in seen:
            raise Wrong(f"The model no longer sees {name}.")


def as_request(result: Any, **defaults: Any) -> tuple[dict, str]:
    """The learner's request, and all the text that it shows the model."""
    if not isinstance(result, dict):
        raise Wrong(f"Return the request as a dictionary, not {type(result).__name__}.")
    body = defaults | result
    return body, "\n".join(block.text for block in parse_request(body).blocks)


def require_tools(body: dict) -> None:
    tools = [
        {k: v for k, v in tool.items() if k != "cache_control"} for tool in body.get("tools") or ()
    ]
    if missing := [tool["name"] for tool in TOOLS if tool not in tools]:
        raise Wrong(f"The model no longer has these tools as they were: {', '.join(missing)}.")


def check_build_prompt(attempt: Attempt) -> str:
    systems = []
    calls = [("customer 1", "09:00", QUESTIONS[0]), ("customer 1", "09:01", QUESTIONS[0])]
    calls += [("customer 2", "09:01", QUESTIONS[0]), ("customer 2", "09:01", QUESTIONS[1])]
    for (customer, time, question), changed in zip(
        calls, ("", "time", "customer", "question"), strict=True
    ):
        result = run(attempt, customer, time, question)
        if not (isinstance(result, tuple | list) and [type(part) for part in result] == [str, str]):
            raise Wrong("Return two strings: system, user.")
        require(
            "".join(result),
            {
                "the handbook": HANDBOOK,
                "the customer": customer,
                "the time": time,
                "the question": question,
            },
        )
        systems.append(result[0])
        if systems[0] != systems[-1]:
            raise Wrong(
                f"system changes when the {changed} does, so it misses. Move the {changed} into user."
            )
    if HANDBOOK.strip() not in systems[0]:
        raise Wrong("The handbook is after the marker, so it is never cached. Keep it in system.")
    return "Every customer now reads the same cached handbook."


def check_manual_request(attempt: Attempt) -> str:
    provider = LocalProvider(generate=False)

    def send(manual: str, question: str) -> int:
        body, seen = as_request(
            run(attempt, manual, question), model="claude-opus-5", max_tokens=20
        )
        require(seen, {"the handbook": HANDBOOK, "the manual": manual, "the question": question})
        provider.send(body)
        return provider.receipt().usage.read

    road, city = (
        f"{name} manual. " + "Check the brakes before each ride. " * 60 for name in ("Road", "City")
    )
    send(road, QUESTIONS[0])
    if (read := send(road, QUESTIONS[1])) < provider.receipt().usage.total - 60:
        raise Wrong(
            f"A second question about the same manual read {read} of {provider.receipt().usage.total} "
            "tokens. The manual needs a marker, and the question must come after it."
        )
    if not send(city, QUESTIONS[0]):
        raise Wrong(
            "A new manual read nothing. The handbook must come first, with a marker of its own."
        )
    return "Two markers, for two rates of change."


def check_shop_app(attempt: Attempt) -> str:
    def app(visit: Visit) -> dict:
        body, seen = as_request(run(attempt, visit))
        stable = {"the handbook": HANDBOOK, "the catalogue": CATALOGUE}
        require(
            seen,
            stable
            | {
                "the customer": visit.customer,
                "the time": f"{visit.now:%H:%M}",
                "the question": visit.question,
            },
        )
        require_tools(body)
        return body

    report = explain(run_app(app))
    if report.problems:
        raise Wrong("\n".join(report.problems[0].lines()))
    last = report.requests[-1].usage
    if last and last.hit_rate < 0.9:
        raise Wrong(
            f"The last call read only {last.hit_rate:.0%}. Keep all the stable text before the marker."
        )
    return f"The bill is {report.totals['cost'] / report.totals['cost_without_cache']:.0%} of no cache."


def check_stable_json(attempt: Attempt) -> str:
    # 0 and 8 collide in a small set, so its order depends on which came first.
    pairs: list[tuple[Any, Any, str]] = [
        ({"a": 1, "b": 2}, {"b": 2, "a": 1}, "keys"),
        ({"x": {"a": 1, "b": 2}}, {"x": {"b": 2, "a": 1}}, "keys of an inner dictionary"),
        ({"x": set(range(0, 9, 8))}, {"x": set(range(8, -1, -8))}, "items of a set"),
    ]
    for one, other, what in pairs:
        texts = [run(attempt, data) for data in (one, other)]
        if texts[0] != texts[1]:
            raise Wrong(f"The order of the {what} shows through: {texts[0]} against {texts[1]}.")
    text = run(attempt, {"steps": ["pay", "ask"], "sizes": {2, 1}})
    try:
        kept = json.loads(text) == {"steps": ["pay", "ask"], "sizes": [1, 2]}
    except (TypeError, ValueError):
        raise Wrong(f"{text!r} is not JSON text.") from None
    if not kept:
        raise Wrong(
            f"{text} has lost something. Keep a list in its order, and write a set as a sorted list."
        )
    return "The same data now always gives the same tokens."

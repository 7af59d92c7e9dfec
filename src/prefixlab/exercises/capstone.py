"""Run and score a request builder for the capstone."""

import copy
from collections.abc import Callable
from functools import cache

from prefixlab.exercises import reference
from prefixlab.exercises.checking import Attempt, Wrong, run
from prefixlab.exercises.prompts import as_request, require, require_tools
from prefixlab.provider import LocalProvider
from prefixlab.samples import CATALOGUE, HANDBOOK
from prefixlab.samples.agent import Turn, support_day
from prefixlab.samples.logs import send_logged
from prefixlab.wire import parse_request
from prefixlab.wire.common import Json

_UNSEEN_DAYS = (101, 102, 103)
_PASS_MARK = 0.98
_FIXED = {"model": "claude-opus-5", "max_tokens": 300}


def run_day(builder: Callable[[Turn], Json], seed: int = 0) -> list[Json]:
    """The log of a day under this builder. Raises if a request hides anything from the model."""
    return _day(builder, seed)[0]


def score(builder: Callable[[Turn], Json]) -> float:
    """The share of the reference solution's saving that this builder earns on unseen days."""
    start, goal = _yardsticks()
    return (start - _bill(builder)) / (start - goal)


def check_build_request(attempt: Attempt) -> str:
    earned = score(attempt)
    if earned < _PASS_MARK:
        raise Wrong(
            f"Nothing is hidden from the model, and you earn {earned:.1%} of the saving; the goal is "
            f"{_PASS_MARK:.0%}. explain(run_day(build_request)) shows the misses. If there are few, "
            "look at each marker's TTL: five minutes may run out between customers, and the hour "
            "costs more for every token that it writes."
        )
    return f"You earn {earned:.1%} of the reference's saving, on days that you had not seen."


def check_stable_history(attempt: Attempt) -> str:
    for turn in support_day()[:40]:
        given = copy.deepcopy(turn.history)
        result = run(attempt, given)
        if repr(given) != repr(turn.history) or result is given:
            raise Wrong("Leave the list you were given as it is, and return a new one.")
        if result != turn.history:
            raise Wrong("The messages' content has changed. Only the order of keys may.")
        for block in (block for message in result for block in message["content"]):
            if list(block.get("input", ())) != sorted(block.get("input", ())):
                raise Wrong(f"A tool call's input still has its keys as {list(block['input'])}.")
    return "A reloaded history now gives the same tokens every time."


def _day(builder: Callable[[Turn], Json], seed: int) -> tuple[list[Json], float]:
    provider, log, bill = LocalProvider(generate=False), [], 0.0
    # The builder gets turns of its own, so that editing one cannot lower the bar.
    for turn, given in zip(support_day(seed), support_day(seed), strict=True):
        body, seen = as_request(run(builder, given))
        _require_everything(body, seen, turn)
        log.append(send_logged(provider, body, turn.now))
        bill += provider.receipt().cost
    return log, bill


def _require_everything(body: Json, seen: str, turn: Turn) -> None:
    for name, value in _FIXED.items():
        if body.get(name) != value:
            raise Wrong(f"{name} must stay {value!r}.")
    if extra := body.keys() - {*_FIXED, "tools", "system", "messages", "cache_control", "metadata"}:
        raise Wrong(
            f"The agent's settings must stay as they are: remove {', '.join(sorted(extra))}."
        )
    needed = {
        "the handbook": HANDBOOK,
        "the catalogue": CATALOGUE,
        "the customer's profile": turn.profile,
    }
    require(
        seen,
        needed
        | {"the current notices": turn.notices, "the time as HH:MM:SS": f"{turn.now:%H:%M:%S}"},
    )
    require_tools(body)
    sent = iter(parse_request(body).blocks)
    for old in parse_request(_FIXED | {"messages": turn.history}).blocks:
        if not any(
            new.role == old.role and (new.value == old.value if old.value else old.text in new.text)
            for new in sent
        ):
            raise Wrong(
                f"The model no longer sees message {old.message} of the history, in its place."
            )


def _bill(builder: Callable[[Turn], Json]) -> float:
    return sum(_day(builder, seed)[1] for seed in _UNSEEN_DAYS)


@cache
def _yardsticks() -> tuple[float, float]:
    return _bill(reference.original), _bill(reference.build_request)

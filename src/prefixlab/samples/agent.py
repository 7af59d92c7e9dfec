"""A generated day of traffic for the capstone's support agent."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta

from prefixlab.samples.logs import OPENING_TIME
from prefixlab.samples.shop import CATALOGUE, QUESTIONS, TOOLS
from prefixlab.wire.common import Json

_CONVERSATIONS = 30
_PLACES = ["depot", "sorting centre", "ferry", "local hub", "van"]
_NOTICES = [
    "The workshop is full",
    "Deliveries run late",
    "Helmets are half price",
    "The card reader is down",
]


@dataclass
class Turn:
    """All that the agent knows when it has to call the model."""

    now: datetime
    trace_id: str  # for our own logs; the model does not need it
    profile: str  # who the customer is
    notices: str  # the shop's live notice board, fetched for this call
    tools: list[Json]  # as this worker's plug-in registry lists them
    history: list[Json]  # the whole conversation, as loaded from the database


def support_day(seed: int = 0) -> list[Turn]:
    draw = random.Random(seed)
    starts = [
        OPENING_TIME + timedelta(seconds=draw.randrange(9 * 3600)) for _ in range(_CONVERSATIONS)
    ]
    return sorted(
        (turn for start in starts for turn in _conversation(draw, start)), key=lambda turn: turn.now
    )


def _conversation(draw: random.Random, now: datetime) -> Iterator[Turn]:
    customer = draw.randrange(1000, 9999)
    profile = f"Customer {customer} has bought: " + " ".join(
        draw.sample(CATALOGUE.splitlines()[1:], 3)
    )
    history: list[Json] = []

    def turn() -> Turn:
        notices = " ".join(
            f"{notice} until {draw.randint(1, 5)} pm." for notice in draw.sample(_NOTICES, 2)
        )
        tools = draw.sample(TOOLS, len(TOOLS))
        return Turn(
            now,
            f"{draw.getrandbits(64):016x}",
            profile,
            notices,
            tools,
            [_reloaded(m, draw) for m in history],
        )

    for _ in range(draw.randint(2, 4)):
        history.append(_message("user", type="text", text=draw.choice(QUESTIONS)))
        yield turn()
        for _ in range(draw.randint(0, 3)):
            order, call = str(draw.randrange(10**5, 10**6)), f"toolu_{draw.getrandbits(32):08x}"
            arguments = {"order": order, "email": f"{customer}@example.com"}
            scans = (
                f"Day {day}: parcel {order} scanned at the {draw.choice(_PLACES)}."
                for day in range(1, draw.randint(30, 70))
            )
            history.append(
                _message("assistant", type="tool_use", id=call, name="find_order", input=arguments)
            )
            history.append(
                _message("user", type="tool_result", tool_use_id=call, content=" ".join(scans))
            )
            now += timedelta(seconds=draw.randint(3, 12))
            yield turn()
        history.append(
            _message(
                "assistant", type="text", text=f"That is noted as case {draw.randrange(10**4)}."
            )
        )
        now += timedelta(seconds=15 + int(draw.expovariate(1 / 90)))


def _message(role: str, **block: object) -> Json:
    return {"role": role, "content": [block]}


def _reloaded(message: Json, draw: random.Random) -> Json:
    """A fresh copy, from a store that does not keep the order of keys."""
    block = dict(message["content"][0])
    if "input" in block:
        block["input"] = dict(draw.sample(list(block["input"].items()), len(block["input"])))
    return _message(message["role"], **block)

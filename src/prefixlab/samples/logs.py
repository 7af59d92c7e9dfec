"""Sample logs, made by sending generated traffic to the local provider."""

import random
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import NamedTuple

from prefixlab.provider import LocalProvider
from prefixlab.samples.shop import CATALOGUE, CUSTOMERS, HANDBOOK, QUESTIONS
from prefixlab.wire.common import Json

OPENING_TIME = datetime(2026, 12, 1, 9, tzinfo=UTC)
SAMPLE_LOGS = ["a bad deploy", "a busier shop", "a quiet shop", "a healthy shop"]
_CHANGE_DAY = 6


class Visit(NamedTuple):
    number: int
    customer: str
    question: str
    now: datetime


def send_logged(provider: LocalProvider, body: Json, now: datetime) -> Json:
    """Send a request at a given time, and return it as a log record."""
    provider.clock.advance(now.timestamp() - provider.clock.now)
    return {"time": now.isoformat(), "request": body, "response": provider.send(body)}


def run_app(app: Callable[[Visit], Json], calls: int = 6) -> list[Json]:
    """The log of an app that gets a visit every minute, starting on an empty cache."""
    provider, log = LocalProvider(generate=False), []
    for number in range(calls):
        now = OPENING_TIME + timedelta(minutes=number)
        customer, question = CUSTOMERS[number % len(CUSTOMERS)], QUESTIONS[number % len(QUESTIONS)]
        log.append(send_logged(provider, app(Visit(number, customer, question, now)), now))
    return log


@cache
def sample_log(name: str) -> list[Json]:
    """Ten mornings at the shop. In two of the samples, something changes on the seventh."""
    if name not in SAMPLE_LOGS:
        raise ValueError(f"The sample logs are {SAMPLE_LOGS}, not {name!r}.")
    provider, draw, log = LocalProvider(generate=False), random.Random(1), []
    for day in range(10):
        changed = day >= _CHANGE_DAY
        rush = 3 if name == "a busier shop" and changed else 1
        now = OPENING_TIME + timedelta(days=day)
        for _ in range(draw.randint(36, 44) * rush):
            pause = draw.expovariate(1 / 600) if name == "a quiet shop" else draw.uniform(20, 200)
            now += timedelta(seconds=int(pause / rush) + 1)
            clock = f"Current time: {now:%Y-%m-%d %H:%M:%S}\n" * (
                name == "a bad deploy" and changed
            )
            block = {
                "type": "text",
                "text": clock + HANDBOOK + CATALOGUE,
                "cache_control": {"type": "ephemeral"},
            }
            question = {"role": "user", "content": draw.choice(QUESTIONS)}
            body = {
                "model": "claude-opus-5",
                "max_tokens": 100,
                "system": [block],
                "messages": [question],
            }
            log.append(send_logged(provider, body, now))
    if name == "a busier shop":  # as a billing export would be: usage, and no prompts
        return [
            {"time": r["time"], "model": r["response"]["model"], "usage": r["response"]["usage"]}
            for r in log
        ]
    return log

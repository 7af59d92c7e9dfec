"""Labs that run `explain`."""

import json
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any

from prefixlab.audit import explain
from prefixlab.errors import InputError
from prefixlab.provider import LocalProvider
from prefixlab.samples.agent import Turn, support_day
from prefixlab.samples.logs import SAMPLE_LOGS, sample_log, send_logged
from prefixlab.views.lab import Lab, choice, slider, text_box, within
from prefixlab.views.picture import Picture
from prefixlab.views.prompts import receipt_picture
from prefixlab.views.reports import report_picture
from prefixlab.wire.common import Json

_CALLS_SHOWN = 60


def _parse(text: str, what: str) -> Json:
    try:
        body = json.loads(within(text, 2_000_000, what).lstrip("\ufeff"))
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"The {what} is not JSON: {error}.") from error
    if not isinstance(body, dict):
        raise InputError(f"The {what} must be one JSON object.")
    return body


def diff_lab(first: Json, second: Json) -> Lab:
    def view(first: str, second: str) -> Picture:
        bodies = _parse(first, "first request"), _parse(second, "second request")
        return report_picture(
            explain([body if "request" in body else {"request": body} for body in bodies])
        )

    boxes = {
        name: text_box(name.capitalize(), json.dumps(body, indent=1), 9, "49%")
        for name, body in (("first", first), ("second", second))
    }
    return Lab(view, boxes)


def log_lab() -> Lab:
    def view(sample: str, path: str) -> Iterator[Picture]:
        source = (
            within(path, 1000, "path").strip().strip("\"'") if path.strip() else sample_log(sample)
        )
        yield report_picture(explain(source))

    hint = "Path to your own log, then Enter. Empty: use the sample."
    path = text_box("Your log", "", continuous_update=False, placeholder=hint)
    return Lab(view, {"sample": choice("Sample log", SAMPLE_LOGS), "path": path})


def traffic_lab(builders: Mapping[str, Callable[[Turn], Json]]) -> Lab:
    """Step through the start of the practice day, under each request builder."""

    @cache
    def run(builder: str) -> list[tuple[Any, Any]]:
        provider = LocalProvider(generate=False)
        turns = support_day()[:_CALLS_SHOWN]
        bodies = [builders[builder](turn) for turn in turns]
        if not all(isinstance(body, dict) for body in bodies):
            raise InputError(f"The builder {builder!r} does not return a request yet.")
        log = [
            send_logged(provider, body, turn.now) for body, turn in zip(bodies, turns, strict=True)
        ]
        return list(zip(provider.receipts, explain(log).requests, strict=True))

    def view(builder: str, call: int) -> Picture:
        receipt, finding = run(builder)[call - 1]
        causes = [
            " ".join(filter(None, (c.name, c.kind and f"({c.kind})", c.where and f"at {c.where}")))
            for c in finding.causes
        ]
        return receipt_picture(receipt, note="; ".join(causes) or "It read what it could.")

    return Lab(
        view,
        {
            "builder": choice("Builder", list(builders)),
            "call": slider("Call number", 4, 1, _CALLS_SHOWN),
        },
    )

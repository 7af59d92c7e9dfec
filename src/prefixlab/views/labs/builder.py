"""Build a request from blocks, send it to the local provider, and read its usage."""

from typing import Any

from prefixlab.provider import LocalProvider
from prefixlab.samples import CATALOGUE, HANDBOOK, QUESTIONS
from prefixlab.views.lab import Lab, choice, text_box, within
from prefixlab.views.labs.bills import MODEL
from prefixlab.views.picture import Picture
from prefixlab.views.prompts import receipt_picture
from prefixlab.views.style import card

_BLOCKS = {
    "Clock": "The time is 09:00.",
    "Handbook": HANDBOOK,
    "Catalogue": CATALOGUE,
    "Question": QUESTIONS[0],
}
_PLACES = ["1st", "2nd", "3rd", "4th", "left out"]
_MARKERS = {"no marker": None, "marker 5m": "5m", "marker 1h": "1h"}


def request_lab() -> Lab:
    provider = LocalProvider(generate=False)
    controls = {}
    for place, (name, text) in zip(_PLACES, _BLOCKS.items(), strict=False):
        marker = "marker 5m" if name == "Catalogue" else None
        controls[name] = text_box(name, text, 2, "64%")
        controls[f"{name} place"] = choice("", _PLACES, place, "14%")
        controls[f"{name} marker"] = choice("", list(_MARKERS), marker, "18%")
    last_sent: dict[str, Any] = {}
    places = [controls[f"{name} place"] for name in _BLOCKS]

    def swap(change: dict) -> None:
        """Two blocks cannot share a place, so the other one takes the place just left."""
        free = [place for place in _PLACES[:-1] if all(box.value != place for box in places)]
        for box in places:
            if box is not change["owner"] and box.value == change["new"] != _PLACES[-1]:
                box.value = free[0]

    for box in places:
        box.observe(swap, "value")

    def send() -> None:
        values = {name: control.value for name, control in controls.items()}
        content = []
        for name in sorted(_BLOCKS, key=lambda name: _PLACES.index(values[f"{name} place"])):
            if values[f"{name} place"] != "left out":
                ttl = _MARKERS[values[f"{name} marker"]]
                text = within(values[name], 50_000, f"{name.lower()} block")
                content.append(
                    {
                        "type": "text",
                        "text": text,
                        "cache_control": ttl and {"type": "ephemeral", "ttl": ttl},
                    }
                )
        last_sent.clear()  # if it is refused, the last picture is no longer this request's
        provider.send(
            {"model": MODEL, "max_tokens": 20, "messages": [{"role": "user", "content": content}]}
        )
        last_sent.update(values)

    def view(**values: Any) -> Picture:
        if values != last_sent:
            title = "The request has changed. Predict its usage, then press Send."
            return Picture(title, card(title, ""))
        receipt = provider.receipt()
        note = f"Sent at minute {receipt.time / 60:.0f}. It is now minute {provider.clock.now / 60:.0f}."
        return receipt_picture(receipt, note=note)

    send()
    return Lab(
        view,
        controls,
        {
            "Send": send,
            "Wait 6 minutes": lambda: provider.clock.advance(360),
            "Wait 2 hours": lambda: provider.clock.advance(7200),
        },
    )

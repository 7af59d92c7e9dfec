"""Labs about money and timing. Every hit in them is decided by the engine."""

from prefixlab.cache import Usage, rules_for
from prefixlab.cost import Prices, prices_for
from prefixlab.replay.timeline import Event, simulate
from prefixlab.text import dollars
from prefixlab.views.charts import bars, timeline
from prefixlab.views.lab import Lab, choice, number, slider
from prefixlab.views.picture import Picture

MODEL = "claude-opus-5"
_PRESETS = [(MODEL, "5m"), (MODEL, "1h"), ("claude-opus-5-5", "5m"), ("claude-fable-5-1", "5m")]
_PRESETS += [("gpt-4o", "in_memory"), ("gpt-5.6-sol", "30m"), ("gemini-2.5-flash", "implicit")]


def _verdict(events: list[Event], tokens: int, prices: Prices) -> str:
    calls = [event for event in events if not event.is_ping]
    hits = sum(event.hit for event in events)
    cost = prices.cost(Usage(read=hits * tokens, written=(len(events) - hits) * tokens))
    plain = prices.cost(Usage(uncached=len(calls) * tokens))
    hit_calls = sum(call.hit for call in calls)
    late = sum(event.is_ping and not event.hit for event in events)
    counts = f"{hit_calls} of {len(calls)} calls hit" + f", {late} pings missed" * bool(late)
    return f"{counts}: {dollars(cost)}, against {dollars(plain)} with no cache"


def _price_controls() -> dict:
    prices = prices_for(MODEL)
    return {
        "price": number("Input, $ per million", prices.input),
        "write": number("Write, $ per million", prices.write["5m"]),
        "read": number("Read, $ per million", prices.read),
    }


def ttl_lab(tokens: int) -> Lab:
    """Ten calls at a steady pace. A TTL over five minutes pays the one-hour write price."""
    listed = prices_for(MODEL)

    def view(ttl: int, gap: int) -> Picture:
        name = "5m" if ttl * 60 <= rules_for(MODEL).lifetimes["5m"] else "1h"
        prices = Prices(listed.input, listed.read, {name: listed.write[name]})
        events = simulate([call * gap * 60 for call in range(10)], ttl * 60)
        return timeline(_verdict(events, tokens, prices), events, ttl * 60)

    return Lab(
        view,
        {"ttl": slider("TTL, minutes", 5, 1, 60), "gap": slider("Minutes between calls", 3, 1, 20)},
    )


def keepalive_picture(
    ttl: int, pause: int, response: int, ping: int, price: float, write: float, read: float
) -> Picture:
    """Four calls on a 100,000-token prefix, each `pause` minutes after the last answer ended."""
    starts = [call * (response + pause * 60) for call in range(4)]
    events = simulate(starts, ttl * 60, ping_every=ping)
    title = _verdict(events, 100_000, Prices(price, read, {"": write}))
    return timeline(title, events, ttl * 60, response)


def keepalive_lab() -> Lab:
    controls = {
        "ttl": slider("TTL, minutes", 5, 1, 60),
        "pause": slider("Pause, minutes", 12, 0, 90),
        "response": slider("Response time, s", 30, 0, 600, 10),
        "ping": slider("Ping every, s (0: off)", 270, 0, 900, 10),
    }
    return Lab(keepalive_picture, controls | _price_controls())


def bill_picture(
    prefix: int,
    fresh: int,
    output: int,
    hits: int,
    price: float,
    write: float,
    read: float,
    out: float,
    **_: str,
) -> Picture:
    """The bill for 1,000 calls, of which `hits` per cent find the prefix cached."""
    prices = Prices(price, read, {"": write}, out)
    usage = Usage(1000 * fresh, 10 * (100 - hits) * prefix, 10 * hits * prefix, 1000 * output)
    answers = prices.output_cost(usage)
    plain, cached = prices.cost_without_cache(usage) + answers, prices.cost(usage) + answers
    change = f"{'saves' if cached <= plain else 'loses'} {dollars(abs(plain - cached))}"
    share = abs(plain - cached) / (plain or 1)
    bills = {"no cache": plain, "with the cache": cached, "output, in both": answers}
    return bars(
        f"Caching {change} per 1,000 calls, {share:.0%} of the bill",
        bills,
        "dollars per 1,000 calls",
        "${:,.2f}",
    )


def bill_lab() -> Lab:
    presets = {f"{model}, {ttl}": (prices_for(model), ttl) for model, ttl in _PRESETS}
    controls = {
        "preset": choice("Fill in prices for", list(presets)),
        "hits": slider("Calls that hit, %", 90, 0, 100),
        "prefix": slider("Prefix tokens", 10_000, 2500, 100_000, 500),
        "fresh": slider("New tokens per call", 200, 0, 20_000, 100),
        "output": slider("Output tokens", 300, 0, 5000, 50),
        **_price_controls(),
        "out": number("Output, $ per million", prices_for(MODEL).output),
    }
    lab = Lab(bill_picture, controls)

    def fill_in(change: dict) -> None:
        prices, ttl = presets[change["new"]]
        lab.set(price=prices.input, write=prices.write[ttl], read=prices.read, out=prices.output)

    controls["preset"].observe(fill_in, "value")
    return lab

"""Checks for the exercises that take plain numbers and lists."""

import random

from prefixlab.cache import Engine, Point, Usage
from prefixlab.cost import prices_for
from prefixlab.exercises.checking import Attempt, Wrong, expect, run
from prefixlab.replay.timeline import simulate


def check_call_cost(attempt: Attempt) -> str:
    prices = prices_for("claude-opus-5")
    for counts, advice in (
        ((1000, 0, 0), f"Uncached tokens cost ${prices.input} per million."),
        ((0, 1000, 0), "A written token costs 1.25 times the normal price, in all."),
        ((0, 0, 1000), "A read token costs a tenth of the normal price."),
        ((20, 300, 4000), "Add up all three kinds."),
    ):
        cost = prices.cost(Usage(*counts))
        expect(attempt, counts, cost, advice, (cost * 1e6, "The prices are per million tokens."))
    return "Those three counts are all you need to price any call's input."


def check_request_seconds(attempt: Attempt) -> str:
    first = (
        "Prefill gives the first token, so there is one decode step fewer than there are tokens."
    )
    expect(attempt, (10_000, 0, 101), 4.0, "Add the prefill and the decode steps.", (4.02, first))
    expect(attempt, (10_000, 9000, 101), 2.2, "A hit shortens prefill, and leaves decode alone.")
    expect(attempt, (500, 250, 1), 0.05, "A one-token answer needs only the prefill.")
    return "With a long answer, even a perfect hit leaves most of the wait."


def check_prompts_that_fit(attempt: Attempt) -> str:
    twice = "Count both keys and values, at 2 bytes a number."
    slips = [
        (122, twice),
        (244, twice),
        (40e9 / 655_360_000, "Only whole prompts count: round down."),
    ]
    expect(
        attempt, (40, 2000, 80, 8, 128), 61, "Divide the free bytes by one prompt's bytes.", *slips
    )
    expect(attempt, (60, 100_000, 80, 8, 128), 1, "Only whole prompts count: round down.")
    expect(attempt, (1, 500, 30, 3, 64), 86, "Use each of the arguments.")
    return "So a provider is always choosing what to throw out."


def check_tokens_saved(attempt: Attempt) -> str:
    first = (3000, "The first question still has to compute the document.")
    cost = (1060, "That is the work done with the cache. Return the work saved.")
    expect(
        attempt, (1000, [10, 20, 30]), 2000, "The questions are computed either way.", first, cost
    )
    expect(attempt, (700, [15]), 0, "One question alone saves nothing.")
    expect(attempt, (50, [5] * 9), 400, "Each question after the first skips the document.")
    return "A cache saves nothing until the second request."


def check_reusable(attempt: Attempt) -> str:
    after = (4, "Tokens after the edit match, but their KV does not. Stop at the first difference.")
    expect(
        attempt, ([1, 2, 3, 4, 5], [1, 2, 9, 4, 5]), 2, "Count the tokens before the edit.", after
    )
    expect(
        attempt, ([1, 2], [1, 2, 3]), 2, "When a prompt only grows, all of the old one is reused."
    )
    expect(attempt, ([1, 2, 3], [1, 2]), 2, "The new prompt can be the shorter one.")
    expect(attempt, ([1, 2], [7, 1, 2]), 0, "An insertion at the start moves everything.")
    return "That count is the most that any prefix cache can read."


def check_lay_out(attempt: Attempt) -> str:
    parts = [("clock", 8, 1440), ("stock list", 3000, 24), ("rules", 300, 0), ("offers", 400, 1)]
    right = ["rules", "offers", "stock list", "clock"]
    by_size = (
        ["stock list", "offers", "rules", "clock"],
        "Go by how often a part changes, not its size.",
    )
    backwards = (right[::-1], "That is backwards: stable first.")
    expect(
        attempt, (parts,), right, "Return just the names, most stable first.", by_size, backwards
    )
    expect(attempt, ([("news", 50, 6), ("tools", 20, 0)],), ["tools", "news"], "Most stable first.")
    return "Stable first, changing last."


def check_look_up(attempt: Attempt) -> str:
    cache = dict.fromkeys("abd", True)
    gap = (3, "Block d is there, but it cannot be used without c. Stop at the first miss.")
    expect(
        attempt, (cache, list("abcd")), 2, "Count the leading hashes that are in the cache.", gap
    )
    expect(attempt, (cache, list("ab")), 2, "Every block can be a hit.")
    expect(attempt, (cache, list("xy")), 0, "Nothing is found here.")
    return "One dictionary lookup for each block, however many prompts are stored."


def check_remember(attempt: Attempt) -> str:
    draw = random.Random(0)
    prompts = [
        "abc",
        "abd",
        "xyz",
        "ab",
        "q",
        *("".join(draw.choices("ab", k=3)) for _ in range(50)),
    ]
    engine, cache, seen = Engine(5), {}, set()  # type: ignore[var-annotated]
    for number, prompt in enumerate(prompts):
        hashes = [prompt[:end] for end in range(1, len(prompt) + 1)]
        seen.update(hashes)
        points = [Point(key, len(key)) for key in hashes]
        engine.request(0, points, points)
        cache = run(attempt, cache, hashes, 5)
        if not isinstance(cache, dict):
            raise Wrong("Return the dictionary.")
        held = {key for key in seen if engine.holds(key)}
        if set(cache) != held:
            advice = "A reused block becomes the newest, and a prompt's last block goes first."
            raise Wrong(
                f"With room for 5 blocks, after the prompts {prompts[: number + 1][-5:]} (one letter a "
                f"block), you hold {sorted(map(str, cache))} and the engine holds {sorted(held)}. "
                + ("Evict until the cache fits." if len(cache) > 5 else advice)
            )
    return f"Your cache held the same blocks as the engine after each of {len(prompts)} prompts."


def check_predict_usage(attempt: Attempt) -> str:
    order = ((100, 900, 0), "The order is read, written, uncached.")
    expect(attempt, (1000, 900, 0), (0, 900, 100), "A cold call writes up to the marker.", order)
    expect(attempt, (1000, 900, 900), (900, 0, 100), "What is read is not written again.")
    expect(
        attempt, (1000, 900, 600), (600, 300, 100), "It writes from the entry's end to the marker."
    )
    expect(attempt, (1000, 400, 0), (0, 0, 1000), "Under the minimum, the marker does nothing.")
    expect(attempt, (1000, 512, 0), (0, 512, 488), "Exactly the minimum is enough.")
    expect(
        attempt,
        (1000, 600, 900),
        (0, 600, 400),
        "An entry that ends after the marker is not found.",
    )
    return "You can now predict usage before you send."


def check_hits_to_break_even(attempt: Attempt) -> str:
    calls = (2, "That counts the call that writes. Count only the hits.")
    expect(attempt, (1.25, 0.1), 1, "Compare w + hits * r with 1 + hits.", calls)
    expect(attempt, (2, 0.1), 2, "One hit is not enough: 2.1 is more than 2.")
    expect(attempt, (2, 0.5), 3, "At two hits it is a tie, and we want strictly cheaper.")
    expect(attempt, (1, 0.5), 1, "With no hits it is a tie, and we want strictly cheaper.")
    expect(attempt, (4, 0.2), 4, "Compare w + hits * r with 1 + hits.")
    return "This works for any provider's prices."


def check_share_saved(attempt: Attempt) -> str:
    slips = (0.1, "That is the share still paid."), (90, "Return a share, not a percentage.")
    expect(attempt, (1000, 0, 0, 1.0), 0.9, "When every call hits, the prefix costs 0.1.", *slips)
    expect(attempt, (1000, 0, 0, 0.0), -0.25, "A miss is a write, at 1.25.")
    expect(attempt, (1000, 0, 200, 1.0), 0.45, "Output costs 5 times as much, in both bills.")
    expect(attempt, (1000, 1000, 0, 0.5), 0.1625, "Fresh tokens cost 1, in both bills.")
    return '"90% off" is a ceiling, reached only with all hits and no output.'


def check_count_hits(attempt: Attempt) -> str:
    slips = (
        (1, "A hit renews the entry: measure from the latest call."),
        (4, "The first call cannot hit."),
    )
    expect(attempt, ([0, 240, 480, 720], 300), 3, "Look at each gap between calls.", *slips)
    expect(attempt, ([0, 300, 601], 300), 1, "A gap of exactly the TTL hits; a second more misses.")
    expect(attempt, ([0, 5000, 6000], 3600), 1, "A miss writes a new entry, which can be hit.")
    return "Only the gaps matter."


def check_choose_ttl(attempt: Attempt) -> str:
    for minutes in ([0, 1, 2], [0, 20, 40, 60], [0, 200, 400], [0, 4, 8, 20, 22, 100], [0, 30]):
        times = [minute * 60 for minute in minutes]
        costs: dict[str, float] = {"none": len(times)}
        for name, ttl, write in (("5m", 300, 1.25), ("1h", 3600, 2)):
            costs[name] = round(
                sum(0.1 if event.hit else write for event in simulate(times, ttl)), 2
            )
        expect(attempt, (times,), min(costs, key=costs.__getitem__), f"The costs are {costs}.")
    return "The TTL with the most hits is not always the cheapest."


def check_hit_rate(attempt: Attempt) -> str:
    claude = {
        "input_tokens": 100,
        "cache_creation_input_tokens": 300,
        "cache_read_input_tokens": 600,
    }
    slips = (
        (6, "Anthropic's input_tokens leaves cached tokens out."),
        (6 / 7, "Written tokens count too."),
    )
    expect(attempt, (claude,), 0.6, "Divide the read tokens by all the input tokens.", *slips)
    gpt = {"input_tokens": 2000, "input_tokens_details": {"cached_tokens": 1500}}
    twice = (1500 / 3500, "OpenAI's input_tokens already includes the cached ones.")
    expect(attempt, (gpt,), 0.75, "Divide the read tokens by all the input tokens.", twice)
    return "The same field name, with two meanings."


def check_first_bad_day(attempt: Attempt) -> str:
    counts = (1, "Day 1 was quiet, but its rate was fine. Compare rates.")
    early = (2, "Return the bad day, not the one before it.")
    days = [(900, 1000), (90, 100), (880, 1000), (100, 1000), (0, 1000)]
    expect(
        attempt, (days,), 3, "Find the first day under half the previous day's rate.", counts, early
    )
    expect(attempt, ([(30, 100), (20, 100), (90, 100)],), None, "A low rate is not a sudden fall.")
    return "Run that each morning, and a bad deploy costs you one day."

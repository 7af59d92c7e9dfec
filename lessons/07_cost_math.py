# %% [markdown] tags=["workshop"]
"""
# 07 · The cost math

**25 minutes.** You will derive when caching pays, from just two numbers.

Each formula is checked against the course's cache, `Engine`. A `Point` names a prefix and gives its
length. `engine.request(time, lookups, writes)` takes the points to look for and those to store, and its `.read` is how many
tokens were found.
"""

# %%
from prefixlab import prices_for
from prefixlab.cache import Engine, Point
from prefixlab.cost import price_source
from prefixlab.exercises import check
from prefixlab.views import bars, labs, lines

prices = prices_for("claude-opus-5")
w = prices.write["5m"] / prices.input
w_hour = prices.write["1h"] / prices.input
r = prices.read / prices.input
print(f"claude-opus-5: ${prices.input} per million input tokens ({price_source()})")
print(f"write {w}x for 5 minutes, {w_hour}x for 1 hour; read {r}x")

# %% [markdown] tags=["workshop"]
"""
## Three prices

Count money in units of "this prefix, uncached". Then an uncached call costs 1, a write costs **w**,
and a read costs **r**. With no cache, n calls cost n. With a cache, the first call writes and the
others read:

> cost of n calls = w + (n − 1) × r

**Predict.** Reads are 90% off. So are ten calls 90% cheaper?
"""


# %%
def formula(calls, w):
    return w + (calls - 1) * r


def simulated(prefixes, w):
    engine, cost = Engine(), 0
    for prefix in prefixes:
        point = [Point(prefix, tokens=1)]
        cost += r if engine.request(0, point, point).read else w
    return round(cost, 6)


assert simulated(["handbook"] * 10, w) == round(formula(10, w), 6) == 2.15
print(f"Ten calls cost {formula(10, w):.2f} instead of 10: {1 - formula(10, w) / 10:.1%} cheaper.")

# %% [markdown]
"""
Not quite: more than half of that bill is the one write.

**Predict.** How many hits does it take to earn back a 5-minute write? And a 1-hour write?
"""

# %%
assert formula(2, w) < 2  # 1.35
assert formula(2, w_hour) > 2 and formula(3, w_hour) < 3  # 2.1, then 2.2
costs = {
    "no cache": {hits: hits + 1 for hits in range(5)},
    "5 minutes": {hits: formula(hits + 1, w) for hits in range(5)},
    "1 hour": {hits: formula(hits + 1, w_hour) for hits in range(5)},
}
title = "A 5-minute write pays off at the first hit, a 1-hour write at the second"
lines(title, costs, "hits after the write", "total cost, in uncached calls")

# %% [markdown]
"""
> ⚠ **Break-even is the first hit at 1.25×, and the second at 2×.** It is often quoted one later,
> by counting the call that writes as if it were a hit.

Real traffic mixes hits and misses. If a share h of calls hit, a call costs h × r + (1 − h) × w on
average. Set that equal to 1, and solve:

> break-even share of hits = (w − 1) / (w − r)
"""

# %%
for name, write in (("5 minutes", w), ("1 hour", w_hour)):
    share = (write - 1) / (write - r)
    hits = round(share * 1000)
    # Prefixes that are all different, and then the first one again and again.
    cost = simulated(list(range(1000 - hits)) + [0] * hits, write)
    print(f"{name}: break-even at {share:.1%} hits; simulated, 1,000 such calls cost {cost:.0f}")
    assert abs(cost - 1000) < 1

assert simulated(range(1000), w) == 1250  # a prefix that always changes costs a quarter more

# %% [markdown]
"""
## Other models, other numbers

> ⚠ **Reads are not always 0.1×, and writes do not always cost extra.** Remember the formulas, and
> look up w and r.
"""

# %%
models = ["gpt-4o", "gpt-4.1", "gpt-5.6-sol", "gemini-2.5-flash"]
models += ["claude-opus-5", "claude-opus-5-5", "claude-fable-5-1"]
ten_calls = {}
for name in models:
    listed = prices_for(name)
    write, read = min(listed.write.values()) / listed.input, listed.read / listed.input
    ten_calls[f"{name} (w {write:g}, r {read:g})"] = write + 9 * read

assert max(ten_calls.values()) > 3 * min(ten_calls.values())
title = "Ten calls cost 10 with no cache; with one, it depends on the model"
bars(title, ten_calls, "cost of ten calls, in uncached calls", "{:.2f}")

# %% [markdown]
"""
Two more things can change the sum. Some models charge more for *every* token once a prompt passes
a certain length. And Gemini's explicit caches charge rent by the hour, so they need enough reads
per hour to cover it: the fee divided by the saving on one read.
"""

# %%
for tokens in (200_000, 200_001):
    tier = prices_for("claude-sonnet-4-5", tokens)
    print(f"claude-sonnet-4-5 at {tokens:,} tokens: ${tier.input} uncached, ${tier.read} read")

flash = prices_for("gemini-2.5-flash")
rent, saving = flash.storage_per_hour, flash.input - flash.read
print(f"gemini-2.5-flash, per million tokens: ${rent:.2f} an hour, and a read saves ${saving:.2f}")
print(f"It needs {rent / saving:.1f} reads an hour.")
assert 3 * saving < rent < 4 * saving

# %% [markdown]
"""
([Gemini's guide](https://ai.google.dev/gemini-api/docs/caching) describes the rent. The amount is
second-hand, from January 2027, so check Google's price list before you rely on it.)

## Agents

An agent sends its whole history on every turn. Start with P tokens and add g a turn. Over n turns:

> tokens sent = n × P + g × n(n − 1) / 2

That grows with the *square* of n. With a cache, each token is written once, and all the other times
it is sent, it is read.

**Predict.** Does the cache turn the square into a straight line?
"""

# %%
P, g = 20_000, 1_000


def agent_dollars(n, w, r):
    sent, distinct = n * P + g * n * (n - 1) / 2, P + g * (n - 1)
    return (distinct * w + (sent - distinct) * r) * prices.input / 1e6


# The same 100 turns, one by one: each looks up all earlier prefixes, and stores its own.
engine, points, total = Engine(), [], 0
for turn in range(100):
    points.append(Point(turn, P + g * turn))
    read = engine.request(0, points, points[-1:]).read
    total += (read * r + (points[-1].tokens - read) * w) * prices.input / 1e6
assert abs(total - agent_dollars(100, w, r)) < 1e-6


# %%
bills = {
    "no cache": {n: agent_dollars(n, w=1, r=1) for n in range(1, 201)},
    "cache": {n: agent_dollars(n, w, r) for n in range(1, 201)},
}
first, both = bills["cache"][100], bills["cache"][200]
print(f"With a cache, the first 100 turns cost ${first:.2f}, and the next 100 ${both - first:.2f}.")
assert both - first > 2 * first and round(bills["no cache"][200] / both) == 9
title = "Over 200 turns, a cache makes this agent nine times cheaper"
lines(title, bills, "turns", "input dollars so far")

# %% [markdown]
"""
The cached line only looks straight. It is still a square: the second hundred turns cost more than
twice the first.

So a long conversation is worth shortening at some point, even when every turn hits. **Compaction**
replaces H tokens of history with a summary of S tokens. The call that makes the summary reads
everything once more, and pays the output price, **o**, for S tokens. Then the next turn has to
write the summary instead of reading it, which costs w − r more a token.
In return, each later turn reads H − S fewer tokens:

> turns to pay back = ((P + H) × r + S × o + S × (w − r)) / ((H − S) × r)
"""

# %%
H, S, o = 80_000, 4_000, prices.output / prices.input
summarising = (P + H) * r + S * o
payback = (summarising + S * (w - r)) / ((H - S) * r)
print(f"By the formula, compacting pays back after {payback:.1f} turns.")

# %%
engine = Engine()
start, full, short = Point("start", P), Point("history", P + H), Point("summary", P + S)
engine.request(0, [], [start, full])  # the conversation so far is cached

kept, compacted, turn = 0, summarising, 0
while compacted >= kept and turn < 99:
    turn += 1
    kept += engine.request(0, [start, full], [full]).read * r
    read = engine.request(0, [start, short], [short]).read
    compacted += read * r + (short.tokens - read) * w

print(f"Simulated, it is ahead from turn {turn}.")
assert turn - 1 <= payback < turn

# %% [markdown]
"""
Compact seldom and by a lot. Trimming a little on every turn changes the prefix on every turn.

## Beside the other levers

**Predict.** A call has a 10,000-token prefix, 200 new tokens and a 300-token answer. Which saves
most: cutting the prefix by a third, a cheaper model, the
[batch API](https://platform.claude.com/docs/en/build-with-claude/batch-processing) (half price as of
January 2027, if you can wait hours), or caching with 95% hits?
"""


# %%
def per_thousand(prefix=10_000, prefix_price=1, model="claude-opus-5"):
    listed = prices_for(model)
    return ((prefix * prefix_price + 200) * listed.input + 300 * listed.output) / 1000


# %%
cached = 0.95 * r + 0.05 * w
levers = {
    "as it is": per_thousand(),
    "a third shorter": per_thousand(6_667),
    "claude-sonnet-4-6": per_thousand(model="claude-sonnet-4-6"),
    "batch, half price": per_thousand() / 2,
    "cached": per_thousand(prefix_price=cached),
    "cached, and a third shorter": per_thousand(6_667, cached),
    "the output alone": 300 * prices.output / 1000,
}

# %%
assert levers["the output alone"] < levers["cached"] < min(list(levers.values())[:4])
left_to_save = levers["cached"] - levers["cached, and a third shorter"]
assert left_to_save < 0.05 * levers["as it is"]
assert levers["as it is"] - levers["a third shorter"] > 6 * left_to_save
title = "Caching saves most, and after it a shorter prompt saves little"
bars(title, levers, "dollars per 1,000 calls", "${:.2f}")

# %% [markdown]
"""
Cache before you shorten the prompt. Caching costs no quality, and shortening can even take a prefix
under the minimum. Note the last bar too. A cache never discounts output, so output sets a floor.
"""

# %% [markdown] tags=["workshop"]
"""
## Lab: your own bill

Pick a model or type your own prices. Drag the hits down until caching loses money, and compare with
the break-even formula. Then see how a long answer shrinks the share that caching can save.
"""

# %%
labs.bill_lab()

# %% [markdown]
"""
## Exercises

### 1. Break-even for any prices (4 minutes)

Return the smallest number of hits after one write that makes caching strictly cheaper than no
cache. You may assume that r is less than 1.
"""


# %%
def hits_to_break_even(w, r):
    return ...


check(hits_to_break_even)

# %% [markdown]
"""
<details><summary>Hint</summary>

One write and k hits are k + 1 calls. Count k up from 0 until `w + k * r` is less than that.
</details>
<details><summary>Solution</summary>

```python
def hits_to_break_even(w, r):
    hits = 0
    while w + hits * r >= 1 + hits:
        hits += 1
    return hits
```
</details>

### 2. What share of the bill can you save? (5 minutes)

Each call has a `prefix`, some `fresh` uncached tokens and some `output` tokens, and a share `hits`
of calls hit. With w = 1.25, r = 0.1 and output at 5 times the input price, return the share of the
*whole* bill that caching saves: 0.4 for 40%, and a negative number for a loss.
"""


# %%
def share_saved(prefix, fresh, output, hits):
    return ...


check(share_saved)

# %% [markdown]
"""
<details><summary>Hint</summary>

Work out the bill twice. Only the prefix changes price: from 1 to `hits * r + (1 - hits) * w`.
</details>
<details><summary>Solution</summary>

```python
def share_saved(prefix, fresh, output, hits):
    rest = fresh + 5 * output
    with_cache = prefix * (hits * 0.1 + (1 - hits) * 1.25) + rest
    return 1 - with_cache / (prefix + rest)
```
</details>

## Takeaways

- Everything follows from w and r: n calls cost w + (n − 1) × r.
- At 1.25× and 0.1×, caching pays when more than 21.7% of calls hit.
- An agent's input grows with the square of its turns, with or without a cache.
- A cache never discounts output.

Next: [08 · TTL and timing](08_ttl_and_timing.ipynb).
"""

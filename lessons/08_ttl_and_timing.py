# %% [markdown] tags=["workshop"]
"""
# 08 · TTL and timing

**30 minutes.** You will see how the gaps between calls decide which TTL is cheapest, and
when keeping an entry alive pays. The clock is virtual, so nobody waits.

As in lesson 07, costs are in units of "this prefix, uncached": a read costs r = 0.1, and a write
costs w = 1.25 for 5 minutes or 2 for an hour. `simulate` takes the calls' start times in seconds,
sends them through the cache, and says which ones hit.
"""

# %%
import math
import random
from itertools import accumulate

from prefixlab import LocalProvider
from prefixlab.cache import Usage
from prefixlab.exercises import check
from prefixlab.replay.timeline import simulate
from prefixlab.samples import HANDBOOK
from prefixlab.views import diagram, labs, lines, regions, timeline, token_bars

r, write_price = 0.1, {300: 1.25, 3600: 2.0}


def cost(events, ttl):
    return sum(r if event.hit else write_price[ttl] for event in events)


# %% [markdown] tags=["workshop"]
"""
## The TTL slides

**Predict.** With a 5-minute TTL, calls come at minutes 0, 4, 8, 20, 22 and 100. Which of them hit?
Would the 1-hour TTL be cheaper?
"""

# %%
times = [minute * 60 for minute in (0, 4, 8, 20, 22, 100)]
short, long = simulate(times, ttl=300), simulate(times, ttl=3600)
print(f"no cache {len(times)}, 5 minutes {cost(short, 300):.2f}, 1 hour {cost(long, 3600):.2f}")
assert [event.hit for event in short] == [False, True, True, False, True, False]
assert cost(short, 300) < cost(long, 3600) < len(times)
timeline("The call at minute 8 hits, because the one at minute 4 renewed the entry", short, ttl=300)

# %% [markdown]
"""
Each read renews the entry for free, so what matters is the gap since the *last* call. The 1-hour
TTL gains one more hit here and still loses, since both its writes cost more.
"""

# %% [markdown]
"""
## It runs from the start of the request

**Predict.** An answer takes 4 minutes to stream. The user replies 60 seconds after it ends. Is
that a hit? What about 90 seconds?
"""

# %%
provider = LocalProvider(generate=False, response_s=240)  # each answer takes 240 virtual seconds
client = provider.anthropic()
system = [{"type": "text", "text": HANDBOOK, "cache_control": {"type": "ephemeral"}}]
request = {"model": "claude-opus-5", "messages": [{"role": "user", "content": "Hello"}]}


def call(max_tokens=20):
    reply = client.messages.create(**request, system=system, max_tokens=max_tokens)
    return provider.receipt(reply).usage


# %%
provider.clock.advance(3600)  # start cold
call()
for pause, should_hit in ((60, True), (90, False)):
    provider.clock.advance(pause)
    usage = call()
    print(f"{pause} s after a 4-minute answer: {usage}")
    assert (usage.read > 0) == should_hit

# %% [markdown]
"""
60 seconds just hits, and 90 misses. The five minutes began when the request did, so the answer used up four of them.
"""

# %%
diagram("sliding-ttl")

# %% [markdown]
"""
## Thin traffic

Customers arrive at random. A call hits if any other came in the TTL before it. For independent
arrivals at a steady rate, the chance that *none* came is e^(−rate × TTL), so:

> share of calls that hit = 1 − e^(−rate × TTL)

**Predict.** One call comes every five minutes *on average*, and the TTL is five minutes. What share
hits?
"""

# %%
draw = random.Random(0)


def arrivals(mean_gap, count=4000):
    return list(accumulate(draw.expovariate(1 / mean_gap) for _ in range(count)))


predicted, seen = {}, {}
for per_hour in (1, 3, 6, 12, 24, 36, 60):
    events = simulate(arrivals(3600 / per_hour), ttl=300)
    seen[per_hour] = 100 * sum(event.hit for event in events) / len(events)
    predicted[per_hour] = 100 * (1 - math.exp(-per_hour / 3600 * 300))
    assert abs(seen[per_hour] - predicted[per_hour]) < 3

title = f"At 12 calls an hour, only {predicted[12]:.0f}% hit a 5-minute entry"
lines(title, {"formula": predicted, "simulation": seen}, "calls per hour", "% of calls that hit")

# %% [markdown]
"""
Now we can map the choice. Say that visits arrive at random, and each makes one or more calls in
quick succession. A visit's first call hits by the formula, and its other calls always hit.
"""


# %%
def visit_cost(gap_minutes, calls, ttl):
    warm = 1 - math.exp(-ttl / (gap_minutes * 60))
    return warm * r + (1 - warm) * write_price[ttl] + (calls - 1) * r


def winner(gap, calls):
    costs = {
        "no cache": calls,
        "5 minutes": visit_cost(gap, calls, 300),
        "1 hour": visit_cost(gap, calls, 3600),
    }
    return min(costs, key=costs.get)


# %%
visits = [start + second for start in arrivals(1800) for second in (0, 1)]
assert abs(cost(simulate(visits, 3600), 3600) / 4000 - visit_cost(30, 2, 3600)) < 0.05
assert (winner(20, 1), winner(300, 1), winner(300, 2)) == ("1 hour", "no cache", "5 minutes")

gaps, call_counts = [1.25**n for n in range(-3, 29)], [n / 10 for n in range(10, 21)]
winners = {(gap, calls): winner(gap, calls) for gap in gaps for calls in call_counts}
title = "The hour wins until visits are over an hour apart; rare single calls are best uncached"
regions(title, winners, "average minutes between visits", "average calls per visit")

# %% [markdown]
"""
On the far left the hour wins by a hair, and either choice is fine: nearly every call hits. That
assumes a prefix that never changes. A conversation writes its new tokens on every turn, and pays
the hour's higher price on all of them, which is why busy agents often do better on 5 minutes.
"""

# %% [markdown] tags=["workshop"]
"""
## Keeping an entry alive

A **ping** is a request sent only to renew the entry. With `max_tokens=0` it makes no answer, and
costs one read.

**Predict.** A user pauses for 30 minutes. Pinging every 4 minutes saves money. What about pinging
half as often, every 8?
"""


# %%
def pause_cost(pause, every):
    events = simulate([0, pause], ttl=300, ping_every=every)
    return cost(events[1:], 300)  # the pings and the call that resumes, but not the first write


for name, every in (("no pings", 0), ("every 4 minutes", 240), ("every 8 minutes", 480)):
    print(f"{name}: {pause_cost(1800, every):.2f}")
assert pause_cost(1800, 480) == 4 * pause_cost(1800, 0)

# %%
costs = {
    "with pings": {every: pause_cost(1800, every) for every in range(60, 601, 5)},
    "no pings": {every: pause_cost(1800, 0) for every in range(60, 601, 5)},
}
title = "One second past the TTL, every ping turns from a read into a write"
lines(title, costs, "seconds between pings, over a 30-minute pause", "cost, in uncached calls")

# %% [markdown]
"""
Past the TTL, each ping finds the entry dead and writes it again, at w / r = 12.5 times the price.
The coding tool [Aider](https://github.com/Aider-AI/aider/blob/main/aider/coders/base_coder.py) pings every 295 seconds (as of
January 2027), which leaves five seconds for a slow network. We use 270.

Pings add up, too, which is why the far left of the picture also loses money. Each costs r, and together they save one w − r. So they pay for at most
w / r − 1 pings:

> longest pause worth pinging through ≈ interval × (w / r − 1)
"""

# %%
rule = 270 * (1.25 / r - 1)
pauses = range(310, 7200, 10)
longest = max(pause for pause in pauses if pause_cost(pause, 270) < pause_cost(pause, 0))
print(f"By the rule, {rule / 60:.0f} minutes; simulated, {longest / 60:.0f} minutes.")
assert abs(rule - longest) < 270

# %% [markdown]
"""
You cannot know whether the user will come back, so always set a limit on the number of pings.
"""

# %% [markdown]
"""
## Many calls at once

Sending many calls at once is a **fan-out**. An entry can be read only once
the call that writes it has begun to answer.

**Predict.** You send five calls at the same moment, on a cold cache. How many of them write?
"""

# %%


def fan_out(calls, goes_first=None):
    provider.clock.advance(3600)  # start cold
    usages = [goes_first()] if goes_first else []
    with provider.concurrently():
        usages += [call() for _ in range(calls)]
    return sum(usages, Usage())


plans = {
    "five at once": fan_out(5),
    "one, then four": fan_out(4, goes_first=call),
    "a ping, then five": fan_out(5, goes_first=lambda: call(max_tokens=0)),
}
assert plans["five at once"].written == 5 * plans["one, then four"].written
token_bars("A cold fan-out writes five times; letting one call go first writes once", plans)

# %% [markdown]
"""
Send one, wait for its first token, then send the rest. Or **pre-warm**: send a ping before the
traffic arrives, so that no user waits for the cold prefill.

## Real providers

Our cache follows the rule to the second. Maxim Khailo measured how often real entries survived a
pause ([arXiv 2607.19214](https://arxiv.org/abs/2607.19214), July 2026). Many points rest on only six
samples, so read the shapes and not the wiggles.
"""

# %%
minutes = [0, 1, 5, 6, 7, 8, 9, 10, 15, 20, 30, 40]
published = {
    "Claude Sonnet 4.5": [100, 100, 100, 0, 0, 0, 0, 0, 0, 0, 0, 0],
    "GPT-5.1": [100, 100, 96, 83, 83, 100, 100, 79, 50, 50, 0, 0],
    "Gemini 2.5 Pro": [71, 67, 67, 50, 50, 67, 83, 75, 33, 50, 33, 33],
}
by_the_rule = [100 * simulate([0, pause * 60], ttl=300)[-1].hit for pause in minutes]
assert by_the_rule == published["Claude Sonnet 4.5"]
series = {name: dict(zip(minutes, warm, strict=True)) for name, warm in published.items()}
title = "Claude matches the rule; the other two fade, and may miss at any time"
lines(title, series, "pause, minutes", "% still cached")

# %% [markdown]
"""
A published TTL is a floor: an entry may live longer, but plan as if it will not. And a **best-effort**
cache, such as Gemini's implicit one, promises nothing even with no pause.
"""

# %% [markdown] tags=["workshop"]
"""
## Lab: a timeline

Four calls share a 100,000-token prefix. Drag the ping interval across 300 seconds. Turn pings off,
set the pause to 3 minutes, and lengthen the response until the hits vanish: the TTL runs from
the start of a call, not its end. If you raise the TTL,
type in its write price too: 10 dollars for Anthropic's hour.
"""

# %%
labs.keepalive_lab()

# %% [markdown]
"""
## Exercises

### 1. Count the hits (4 minutes)

`times` are the calls' start times in seconds, in order. Return how many of them hit. A gap of
exactly the TTL still hits.
"""


# %%
def count_hits(times, ttl):
    return ...


check(count_hits)

# %% [markdown]
"""
<details><summary>Hint</summary>

Every call, hit or miss, starts the TTL again. So compare each call with the one just before it.
</details>
<details><summary>Solution</summary>

```python
def count_hits(times, ttl):
    return sum(times[i] - times[i - 1] <= ttl for i in range(1, len(times)))
```
</details>

### 2. Choose a TTL (6 minutes)

Return the cheapest of `"none"`, `"5m"` and `"1h"` for these calls, with no pings. You may use
`count_hits`, or `simulate` and `cost`.
"""


# %%
def choose_ttl(times):
    return ...


check(choose_ttl)

# %% [markdown]
"""
<details><summary>Hint</summary>

Put the three costs in a dictionary, and use `min(costs, key=costs.get)`. With no cache, each call
costs 1.
</details>
<details><summary>Solution</summary>

```python
def choose_ttl(times):
    costs = {"none": len(times), "5m": cost(simulate(times, 300), 300)}
    costs["1h"] = cost(simulate(times, 3600), 3600)
    return min(costs, key=costs.get)
```
</details>

## Takeaways

- The TTL slides, and it runs from the *start* of the latest request.
- Choose it from the gaps in your traffic. For a CSV of your own times, run
  `prefixlab replay times.csv --model claude-opus-5 --prefix-tokens 20000`.
- Ping just inside the TTL or not at all, and stop after about ten pings.
- Let one call go first before you fan out.

Next: [09 · Silent misses](09_silent_misses.ipynb).
"""

# %% [markdown] tags=["workshop"]
"""
# 00 · The tour

**10 minutes.** You will make a prompt cache hit, break it by changing one token, fix it, and work
out the bill. There is no theory yet; the next lessons explain everything you see here.

Run each cell with Shift+Enter. Where you see **Predict**, make a guess before you read on, since
the next cell gives it away. Each `assert` states what we claim, and would stop the cell if that were
false.

Our example, all through the course, is the support assistant of a bicycle shop. Every request
starts with the shop's handbook and ends with a customer's question.
"""

# %%
import textwrap

from prefixlab import LocalProvider, load_model, prices_for
from prefixlab.cost import price_source
from prefixlab.exercises import check
from prefixlab.samples import HANDBOOK
from prefixlab.views import bars, labs, token_bars

provider = LocalProvider()  # loads the model, which takes a few seconds
client = provider.anthropic()
for line in HANDBOOK.splitlines()[:4]:  # how the handbook begins
    print(textwrap.fill(line, 90))

# %% [markdown] tags=["workshop"]
"""
## Ask twice

`client` is the real Anthropic SDK, but nothing leaves your machine and you need no key. The name
`claude-opus-5` only picks the cache rules and the prices. The answers come from SmolLM2, a very
small model running in this notebook, so do not expect much wisdom.

A model takes text in pieces called **tokens**, each about three quarters of a word. The start of a
prompt is its **prefix**. The `cache_control` below is a **marker**: it asks the **provider**, the
service that runs the model, to keep its work on the prefix up to that point.
"""


# %%
def ask(system, question):
    reply = client.messages.create(
        model="claude-opus-5",
        max_tokens=10,
        system=[{"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}],
        messages=[{"role": "user", "content": question}],
    )
    receipt = provider.receipt(reply)  # what really ran; real providers do not tell you
    print(f"{receipt.computed} tokens computed, first token after ~{receipt.first_token_s:.2f} s")
    print(reply.content[0].text)
    return receipt


provider.clock.advance(3600)  # an hour passes on a pretend clock, which empties the cache
question = "How long is the warranty on a frame?"
cold = ask(HANDBOOK, question)

# %% [markdown]
"""
The cache was empty, so that request was **cold**: the model computed every token before it could
start to answer. The wait is the **time to first token**. (A `~` marks a number that was measured
and will differ on your machine.)

**Predict.** We send the very same request again. How many tokens will the model compute? Will the
answer change?
"""

# %%
hit = ask(HANDBOOK, question)
assert hit.text == cold.text
assert hit.computed == cold.computed - hit.usage.read
hit

# %% [markdown]
"""
That is a **hit**: the cache was **warm**, and the same answer came much sooner. Providers sort every input token into one of three
kinds, and we use the same colours for them throughout:

- **read** (blue): found in the cache, and not computed;
- **written** (orange): computed, and stored for next time;
- **uncached** (grey): computed, and not stored.

The share of input tokens that are read is the **hit rate**.

The picture lists the parts of the request with their token counts. The last few tokens are the
provider's own cue for the model to answer, and `5m` is how long it keeps its work: five minutes.

The second `assert` is the idea behind this whole course. **A token billed as read is a token that
the model really did not compute.**
"""

# %% [markdown] tags=["workshop"]
"""
## Change one token

A customer might ask whether the shop is open now, so a colleague puts the time at the top of the
prompt.

**Predict.** These two requests differ in one digit. How much of the second is read from the cache?
"""

# %%
provider.clock.advance(3600)
at_nine = ask("The time is 09:00.\n" + HANDBOOK, question)
a_minute_later = ask("The time is 09:01.\n" + HANDBOOK, question)
assert a_minute_later.usage.read == 0

# %% [markdown]
"""
None of it. This is a **miss**, and notice what you did not get: an error, a warning or a wrong
answer. No cache can reuse anything after the first changed token, and here that token is near the
top.

**Predict.** Then put the time *under* the handbook, just ahead of the marker. How much is read now?
"""

# %%
provider.clock.advance(3600)
ask(HANDBOOK + "The time is 09:02.", question)
under = ask(HANDBOOK + "The time is 09:03.", question)
assert under.usage.read == 0

# %% [markdown]
"""
Still none. The provider stores everything up to the marker as one piece, and reads all of that piece
or nothing. So the time has to go *after* the marker, with the question. In the next cell, the
first call writes the plain handbook, and the second reads it.
"""

# %%
ask(HANDBOOK, f"The time is 09:04.\n{question}")
moved = ask(HANDBOOK, f"The time is 09:05.\n{question}")
assert moved.usage.read == hit.usage.read
usages = {
    "no time": hit.usage,
    "time on top": a_minute_later.usage,
    "time under the handbook": under.usage,
    "time after the marker": moved.usage,
}
token_bars("On a second call, a change anywhere before the marker loses everything", usages)

# %% [markdown] tags=["workshop"]
"""
## The bill

A read token costs a tenth of the normal price. A written token costs a quarter *more* than normal.

**Predict.** Ten customers each ask a question. Which is cheaper: a cache with the time on top, or
no cache at all?
"""

# %%
prices = prices_for("claude-opus-5")
print(f"Dollars per million tokens, at {price_source()}:")
print(f"uncached {prices.input}, written {prices.write['5m']}, read {prices.read}")
bill = {
    "no cache": 10 * prices.cost_without_cache(moved.usage),
    "cache, time on top": 10 * a_minute_later.cost,
    "cache, time after marker": a_minute_later.cost + 9 * moved.cost,  # one write, nine reads
}
assert bill["cache, time on top"] > bill["no cache"] > 3 * bill["cache, time after marker"]
bars("A cache that always misses costs more than none", bill, "dollars for ten calls", "${:.4f}")

# %% [markdown]
"""
These are cents, because our handbook is short. The proportions hold at any size, and real prompts
are far longer: a coding agent's *first* call is typically about 25,000 tokens (the median in
[kv-cache-tester](https://github.com/callanjfox/kv-cache-tester)'s traces, as of January 2027).
"""

# %% [markdown] tags=["workshop"]
"""
## Lab: edit the prompt

The prompt below is cached as it stands. Change the question. Then change the last line of the
handbook, and then its first word. Watch where the blue ends.

This lab talks to the model directly, with no provider and no bill, so tokens are simply *reused*
(blue) or *computed* (grey). It reuses every token up to your first change, which is the most that
any cache can do. A provider does less, as you just saw: it needs a match all the way to a marker.
"""

# %%
labs.prompt_lab(load_model(), HANDBOOK, question)

# %% [markdown] tags=["workshop"]
"""
## Lab: wait too long

What the provider stores is called an **entry**, and it does not stay for ever. Its **TTL** (time to
live) is five minutes by default, and each hit starts the five minutes again.

Drag the gap between calls to 6 minutes. Then raise the TTL until the hits come back. The lab
lets you try any TTL, but Anthropic sells only two, 5 minutes and 1 hour. Above 5, the lab charges the
hour's higher write price.
"""

# %%
labs.ttl_lab(tokens=hit.usage.read)

# %% [markdown]
"""
## Exercises

Edit the function and run the cell. `check` tells you what, if anything, is still wrong.

### 1. Fix the prompt (2 minutes)

This version misses on every call. The model must still see the handbook, the customer, the time and
the question. Rearrange them so that `system`, which carries the marker, can be read from the cache.
"""


# %%
def build_prompt(customer, time, question):
    system = f"You are talking to {customer}. The time is {time}.\n{HANDBOOK}"
    user = question
    return system, user


check(build_prompt)

# %% [markdown]
"""
<details><summary>Hint</summary>

Which of the four things is the same on every call? Only that one belongs in `system`.
</details>
<details><summary>Solution</summary>

```python
def build_prompt(customer, time, question):
    system = HANDBOOK
    user = f"You are talking to {customer}. The time is {time}.\n{question}"
    return system, user
```
</details>

### 2. Price a call (2 minutes)

Return the input cost of one call in dollars. Per million tokens, uncached costs 5, written 6.25 and
read 0.5.
"""


# %%
def call_cost(uncached, written, read):
    return ...


check(call_cost)

# %% [markdown]
"""
<details><summary>Hint</summary>

Multiply each count by its own price, and add them up. The prices are per *million* tokens.
</details>
<details><summary>Solution</summary>

```python
def call_cost(uncached, written, read):
    return (uncached * 5 + written * 6.25 + read * 0.5) / 1_000_000
```
</details>

## Takeaways

- A hit skips real work, so the answer starts sooner and costs less.
- Nothing after a changed token can be reused. Put stable text first, then the marker, then the rest.
- A miss is silent, and with a marker it costs more than no cache.
- An entry expires unless it is used again within its TTL.

Next: [01 · Prefill and decode](01_prefill_and_decode.ipynb), on what the skipped work is.
If your own bill has just jumped, go straight to [09 · Silent misses](09_silent_misses.ipynb).
"""

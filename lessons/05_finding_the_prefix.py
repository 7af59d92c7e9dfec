# %% [markdown]
"""
# 05 · Finding the prefix

**30 minutes.** A provider holds the KV of very many prompts, and must find yours at once. You will
build the cache that does it, and see three ways to miss with a perfectly stable prompt.
"""

# %%
import random
import zlib

from prefixlab import LocalProvider, load_model
from prefixlab.cache import Engine, Point
from prefixlab.exercises import check
from prefixlab.samples import HANDBOOK
from prefixlab.views import bars, diagram, labs, lines

model = load_model()

# %% [markdown]
"""
## A first try

Cut the prompt into **blocks** of a few tokens. Store each block's KV in a dictionary, under a
**hash** of its tokens: a short number that stands for them. For a new prompt, look up each block.

**Predict.** We have cached two prompts. The third starts like one and ends like the other, so all
its blocks are found. Is that a good thing?
"""

# %%
store, size = {}, 2
for text in ("My sister likes cycling", "My brother bought a bike yesterday, and today"):
    tokens, kv = model.encode(text), model.new_kv()
    model.forward(tokens, kv)
    for start in range(0, len(tokens) - 1, size):
        store[hash(tuple(tokens[start : start + size]))] = kv.slice(start, start + size)

tokens, found = model.encode("My sister bought a bike yesterday, and today"), model.new_kv()
for start in range(0, len(tokens) - 1, size):
    block = tokens[start : start + size]
    found.append(block, store[hash(tuple(block))])

right, wrong = (model.answer(tokens, kv, max_tokens=1).text for kv in (None, found))
print(f"{model.decode(tokens)} ... cold: {right}; from the stored blocks: {wrong}")
assert (right, wrong) == ("she", "he")

# %% [markdown]
"""
We have rebuilt the patched cache of lesson 04. The later blocks have the right tokens, but their KV
was computed after "brother".

## Chain the hashes

A block's label must stand for the block *and everything before it*. So hash each block together
with the previous block's hash. We call the result a **prefix hash**. The first block has no previous
hash, so it starts from a fixed value called the **salt**.
"""

# %%
diagram("prefix-chain")


# %%
def prefix_hashes(tokens, size, salt=""):
    hashes, previous = [], salt
    for start in range(0, len(tokens) - size + 1, size):
        previous = hash((previous, tuple(tokens[start : start + size])))
        hashes.append(previous)
    return hashes


sister = prefix_hashes(model.encode("Last week my sister bought a red bike"), 2)
brother = prefix_hashes(model.encode("Last week my brother bought a red bike"), 2)
matches = [a == b for a, b in zip(sister, brother, strict=True)]
print(matches)
assert matches[0] and not any(matches[1:])

# %% [markdown]
"""
Once one block differs, every later hash does too, just as the KV does. (Real servers use a
cryptographic hash such as SHA-256, so that nobody can craft a collision.)

Only whole blocks are stored.

**Predict.** Two prompts share their first 500 tokens. With blocks of 128 tokens, how many of those
are lost?
"""

# %%
start = model.encode(HANDBOOK)[:500]
one, other = start + model.encode("Why? " * 40), start + model.encode("How? " * 40)
lost = {}
for size in (16, 64, 128):
    blocks = len(set(prefix_hashes(one, size)) & set(prefix_hashes(other, size)))
    lost[f"blocks of {size}: {blocks} lookups"] = 500 - blocks * size
    assert 500 - blocks * size == 500 % size
bars("Larger blocks mean fewer lookups, but lose more of the 500 tokens", lost, "tokens lost")

# %% [markdown]
"""
## Memory runs out

Prompts that start alike share their first blocks and then branch, so the cache is a **tree**. When
it is full, the least recently used block is thrown out, or **evicted**. Of blocks used together,
the last goes first, since a block is useless without the ones before it.

`Engine` is this course's cache. It decides every hit in every lesson, and you will write a small
one yourself below. `blocks_read` asks it to look a prompt up and then store it, and returns how many
blocks were found.

Now 40 apps share it, some much busier than others. How does the hit rate, the share of input
tokens that are read, depend on the cache's capacity?
"""

# %%
draw = random.Random(0)
apps = draw.choices(range(40), weights=[1 / rank for rank in range(1, 41)], k=2000)
# Made-up tokens, one to a block: the app's 8, then 2 that no other prompt has.
traffic = [prefix_hashes([app] * 8 + [1000 + n] * 2, size=1) for n, app in enumerate(apps)]


def blocks_read(engine, hashes):
    prefixes = [Point(prefix_hash, length) for length, prefix_hash in enumerate(hashes, 1)]
    return engine.request(time=0, lookups=prefixes, writes=prefixes).read


def hit_rate(capacity):
    engine = Engine(capacity)
    return 100 * sum(blocks_read(engine, hashes) for hashes in traffic) / (10 * len(traffic))


# %%
capacities = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
curve = {capacity: hit_rate(capacity) for capacity in capacities}
assert list(curve.values()) == sorted(curve.values()) and curve[5000] < 80
title = "More memory helps, until all that repeats is kept"
lines(title, {"hit rate": curve}, "capacity, blocks", "% of tokens read", log="x")

# %% [markdown]
"""
The hit rate cannot pass 80% here, because a fifth of each prompt is new.

Nothing in this cache expires. The open-source server vLLM
[works like this](https://docs.vllm.ai/en/latest/design/prefix_caching/) (as of January 2027): a block
stays until its room is needed. A TTL is a provider's *policy* on top, and so is refusing to cache a prompt
under some minimum length.

## Lab: grow the tree

Three prompts have been sent. Press Send for the fourth, then some of your own. Lower the capacity and see
which blocks go first. Moving a slider sends all the prompts again, to an empty cache.
"""

# %%
opening = "You help the customers of Harbour Bikes. "
labs.tree_lab(
    [
        opening + "When is the shop open on Monday?",
        opening + "When is the shop closed for lunch?",
        "Translate this into French: the bike is red.",
    ],
    opening + "Can I rent a bike for a day?",
)

# %% [markdown]
"""
## Which machine?

A provider runs many copies of a model, called **replicas**, in several regions. Each has its own
cache.

**Predict.** We split the same traffic over 8 replicas. Does it matter which request goes where?
"""

# %%
routers = {
    "take turns": lambda n: n % 8,
    "by prefix": lambda n: zlib.crc32(f"app {apps[n]}".encode()) % 8,
}
rates = {}
for name, route in routers.items():
    replicas = [Engine(100) for _ in range(8)]
    read = sum(blocks_read(replicas[route(n)], hashes) for n, hashes in enumerate(traffic))
    rates[name] = read / (10 * len(traffic))
assert rates["by prefix"] > 1.5 * rates["take turns"]
bars("A request can hit only on the replica that holds its prefix", rates, "hit rate", "{:.0%}")

# %% [markdown]
"""
Providers route by the start of the prompt for this reason. On OpenAI's models before GPT-5.6, the
`prompt_cache_key` field lets you steer that routing. If you spread your own traffic over regions or
providers, you are the one taking turns.

## Whose cache?

A hit is faster than a miss, and anyone can time a request. So if strangers shared a cache, one
could guess at another's prompt and *time* whether the guess was right. To prevent that, the chain
starts from a different salt for each model and each customer's account, or **workspace**.

From here on we use the local provider from the tour. The model name picks a real provider's rules
and prices; our small model does the work, and its tokenizer does the counting.
"""

# %%
shop, stranger = (prefix_hashes(tokens, 4, salt=name) for name in ("shop", "stranger"))
assert not set(shop) & set(stranger)

provider = LocalProvider()
system = [{"type": "text", "text": HANDBOOK, "cache_control": {"type": "ephemeral"}}]


def send_handbook(workspace):
    client, hello = provider.anthropic(workspace=workspace), [{"role": "user", "content": "Hi"}]
    client.messages.create(model="claude-opus-5", max_tokens=1, system=system, messages=hello)
    return provider.receipt()


# %%
receipts = {
    "the shop": send_handbook("shop"),
    "a stranger": send_handbook("stranger"),
    "another user of the shop's app": send_handbook("shop"),
}
assert [receipt.usage.read > 0 for receipt in receipts.values()] == [False, False, True]
waits = {f"{who}: {r.usage.read} read": r.first_token_s for who, r in receipts.items()}
title = "Timing tells a stranger nothing, but your own users share one cache"
bars(title, waits, "seconds to first token", "~{:.2f} s")

# %% [markdown]
"""
> ⚠ **Providers isolate by workspace or organisation, not by end user.** All the users of your app
> share one cache. That is what makes a shared system prompt cheap. It also means that a user who
> controls the start of a prompt could time whether someone else has sent the same. If that matters,
> put something secret and per-user ahead of the private part.

## Exercises

Together these two make a working block cache.

### 1. Look up (4 minutes)

`cache` is a dictionary whose keys are prefix hashes, and `hashes` are a prompt's. Return how many
of its blocks can be read.
"""


# %%
def look_up(cache, hashes):
    return ...


check(look_up)

# %% [markdown]
"""
<details><summary>Hint</summary>

Count from the start, and stop at the first hash that is missing. A later block cannot be used
across a gap.
</details>
<details><summary>Solution</summary>

```python
def look_up(cache, hashes):
    count = 0
    while count < len(hashes) and hashes[count] in cache:
        count += 1
    return count
```
</details>

### 2. Store and evict (8 minutes)

Put the prompt's blocks into `cache`, with `True` in place of real KV. Then evict until at most
`capacity` blocks are left: the least recently used first, and a prompt's last block before its
earlier ones. Return `cache`. A dictionary keeps its keys in the order they were added, and
assigning to a key that it already has does not move it. The check runs your cache against `Engine`.
"""


# %%
def remember(cache, hashes, capacity):
    return ...


check(remember)

# %% [markdown]
"""
<details><summary>Hint</summary>

A dictionary keeps keys in the order they were added, so `next(iter(cache))` is the oldest. To make
a key the newest, `cache.pop(key, None)` and add it again. In which order should you add a prompt's
blocks, so that its last block is the oldest of them?
</details>
<details><summary>Solution</summary>

```python
def remember(cache, hashes, capacity):
    for key in reversed(hashes):
        cache.pop(key, None)
        cache[key] = True
    while len(cache) > capacity:
        del cache[next(iter(cache))]
    return cache
```
</details>

## Takeaways

- A cache finds a prefix by chained hashes, each standing for everything before it.
- A stable prompt can still miss: it was evicted, or went to another replica or another account.
- TTLs and minimum lengths are providers' policies, not facts about transformers.

Next: [06 · Breakpoints](06_breakpoints.ipynb), on the rules that real providers add.
"""

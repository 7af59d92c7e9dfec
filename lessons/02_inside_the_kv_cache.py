# %% [markdown]
"""
# 02 · Inside the KV cache

**25 minutes.** You will see what the cache holds, write the step that uses it, and work out how
much memory a prompt takes on any model.

You need a little torch. A **tensor** is a grid of numbers, and `.shape` gives its sizes. `a @ b`
multiplies two grids, taking the dot product of each row of `a` with each column of `b`, and `.T`
swaps rows and columns. A dot product is large when two lists of numbers are alike.
"""

# %%
import tempfile
import time
import timeit

import torch

from prefixlab import load_model
from prefixlab.exercises import check
from prefixlab.samples import HANDBOOK
from prefixlab.views import bars, heat_map, labs

model = load_model()

# %% [markdown]
"""
## Queries, keys and values

A transformer is a stack of **layers**. In each layer, every token gathers information from the
tokens before it. That step is **attention**, and for it the token makes three lists of numbers:

- a **query** (Q): what am I looking for?
- a **key** (K): what can I be found by?
- a **value** (V): what do I hand over to a token that finds me?

The first layer makes them from just the token and its position. Each later layer makes them from the
output of the layer before, so they hold what the token has gathered so far.

A layer does this several times side by side, each time in a different **head**. Here are the real
tensors from one layer of our model.
"""

# %%
sentence = "The red bike is cheap but the green bike is"
tokens, pieces = model.encode(sentence), model.tokenizer.pieces(sentence)
layer = model.attention(tokens, layer=10)
print("          head, position, numbers")
for name in ("queries", "keys", "values"):
    print(f"{name:8}", tuple(getattr(layer, name).shape))

# %% [markdown]
"""
There are fewer heads of keys and values than of queries: three query heads share each one. We will
come back to that.

Take the first head. Compare every query with every key, hide the future, and turn each row of
scores into shares that add up to 1, which is what `softmax` does. Each token's output is then a mix of the values, in those
shares.
"""

# %%
Q, K, V = layer.queries[0], layer.keys[0], layer.values[0]
scores = Q @ K.T / K.shape[1] ** 0.5  # the division keeps the scores in a useful range
future = torch.ones_like(scores, dtype=torch.bool).triu(1)  # True above the diagonal
shares = scores.masked_fill(future, -torch.inf).softmax(-1)

assert torch.allclose(shares @ V, layer.output[0], atol=1e-4)  # the model's own result
title = "Each token looks only at itself and earlier tokens"
heat_map(title, shares, pieces, "key", "query", pieces)

# %% [markdown]
"""
The empty triangle is the **causal mask**. (The strong first column is normal: a head with nothing to
look for parks its attention on the first token.)

**Predict.** We add one more word to the sentence. Which rows of that picture change?
"""

# %%
longer = model.attention(tokens + model.encode(" not"), layer=10)
for name in ("keys", "values", "output"):
    old, new = getattr(layer, name), getattr(longer, name)
    assert torch.allclose(old, new[:, :-1], atol=1e-3)
    print(f"{name}: the first {len(tokens)} positions are unchanged")

# %% [markdown]
"""
None. The picture only gains a row, and that row needs the new token's query, and *every* token's
key and value. Old queries are never used again. So the model keeps K and V and drops Q: a **KV
cache**.

## With and without it

Without the cache, the model has to compute everything again for each new token.

**Predict.** For a 100-token prompt and a 12-token answer, how many tokens go through the model each
way?
"""

# %%
prompt, answers, work = model.encode(HANDBOOK)[:100], {}, {}
for name in ("without the cache", "with the cache"):
    text, kv, before = list(prompt), model.new_kv(), model.tokens_computed
    for _ in range(12):
        if name == "without the cache":
            kv = model.new_kv()  # forget everything
        text.append(int(model.forward(text[len(kv) :], kv).argmax()))
    answers[name], work[name] = text[100:], model.tokens_computed - before

assert answers["with the cache"] == answers["without the cache"]
assert work == {"without the cache": sum(range(100, 112)), "with the cache": 111}
bars("The same answer, for less than a tenth of the work", work, "tokens computed")

# %% [markdown]
"""
Every server does this within one request. *Prompt caching* just means keeping the KV cache after
the request ends, for the next one.

## How big is it?

Each token stores a key and a value, in every layer, for every KV head. So the size follows from the
model's configuration.
"""

# %%
kv = model.new_kv()
handbook = model.encode(HANDBOOK)
started = time.perf_counter()
model.forward(handbook, kv)
recompute_s = time.perf_counter() - started

config = model.config
numbers = 2 * config.num_hidden_layers * config.num_key_value_heads * config.head_dim
assert numbers * 4 * len(handbook) == kv.keys.nbytes + kv.values.nbytes  # 4 bytes a number
print("keys: layer, head, position, numbers =", tuple(kv.keys.shape))
print(f"{numbers * 4:,} bytes a token")
print(f"The handbook: {len(HANDBOOK) / 1e3:.1f} kB of text, {kv.nbytes / 1e6:.1f} MB of KV")

# %% [markdown]
"""
**Predict.** Llama 3.1 70B has 80 layers, 8 KV heads of 128 numbers, and 2 bytes a number. How big
is the KV of one 100,000-token prompt? (The shape is from
[Meta's list of models](https://github.com/meta-llama/llama-models/blob/main/models/sku_list.py), read in January 2027.)
"""

# %%
sizes = {f"{heads} KV heads": 2 * 80 * heads * 128 * 2 * 100_000 / 1e9 for heads in (8, 64)}
assert [round(size) for size in sizes.values()] == [33, 262]
title = "One long prompt takes 33 GB, and would take 262 GB without shared heads"
bars(title, sizes, "GB", "{:.0f} GB")

# %% [markdown]
"""
That model has 64 query heads. Letting them share 8 KV heads is called **grouped-query attention**
(GQA), and this saving is its purpose. Even so, one customer's prompt fills a good part of an 80 GB
GPU. Keeping an entry has a real cost, which is a reason for providers to charge extra for a write
and to let entries expire.

## Load it or recompute it?

An entry that does not fit on the GPU can be moved to ordinary memory or to a disk.

**Predict.** Is loading those megabytes back really faster than computing them again?
"""

# %%
memory_s = min(timeit.repeat(kv.copy, number=1))

with tempfile.TemporaryFile() as file:
    torch.save(kv.slice(0, len(kv)), file)
    file.seek(0)
    started = time.perf_counter()
    loaded = torch.load(file)
    file_s = time.perf_counter() - started
assert torch.equal(loaded[0], kv.keys)


# %%
ways = {"recompute": recompute_s, "copy in memory": memory_s, "load from a file": file_s}
ways["a 2 GB/s SSD, by arithmetic"] = kv.nbytes / 2e9
milliseconds = {way: 1000 * seconds for way, seconds in ways.items()}
bars("Loading the handbook's KV beats recomputing it", milliseconds, "ms", "~{:.0f} ms")

# %% [markdown]
"""
The file was only just written, so your operating system probably served it from memory; the last
bar shows what a real disk read would take. A GPU recomputes far faster than your CPU does, so in a
data centre the race is closer, and a slow disk can lose it.

## Lab: a memory calculator

Llama 2 7B has [no shared heads](https://github.com/meta-llama/llama/blob/main/MODEL_CARD.md) (July 2023). Compare it with Llama 3.1 8B, and even with 70B. Then see how long a
prompt each could keep in 10 GB. *Precision* is the size of each number: servers mostly use 16 bits
(2 bytes), and our model ran on 32 above.
"""

# %%
labs.memory_lab()

# %% [markdown]
"""
## Exercises

### 1. One cached attention step (8 minutes)

A new token arrives with its query `q`, key `k` and value `v`, each of shape `(64,)`. The earlier
tokens' keys and values are cached in `K` and `V`, each of shape `(positions, 64)`. Return the new
token's output, of shape `(64,)`. `torch.vstack([K, k])` adds a row, and you need no mask. The
check compares your result with the model's own tensor.
"""


# %%
def attend(q, k, v, K, V):
    return ...


check(attend)

# %% [markdown]
"""
<details><summary>Hint</summary>

A token looks at itself too, so first add it to the cache: `K = torch.vstack([K, k])`, and the same
for `V`. Then follow the cell that drew the heat map, with `q` for `Q`. You need no mask, since the
newest token has no future.
</details>
<details><summary>Solution</summary>

```python
def attend(q, k, v, K, V):
    K, V = torch.vstack([K, k]), torch.vstack([V, v])
    shares = (q @ K.T / len(q) ** 0.5).softmax(-1)
    return shares @ V
```
</details>

### 2. How many customers fit? (4 minutes)

A server has `free_gb` gigabytes (of a billion bytes) for KV, at 2 bytes a number. Return how many
whole prompts of `tokens` tokens it can keep.
"""


# %%
def prompts_that_fit(free_gb, tokens, layers, kv_heads, head_size):
    return ...


check(prompts_that_fit)

# %% [markdown]
"""
<details><summary>Hint</summary>

Work out the bytes for one prompt. There are two factors of 2: keys *and* values, and 2 bytes each.
</details>
<details><summary>Solution</summary>

```python
def prompts_that_fit(free_gb, tokens, layers, kv_heads, head_size):
    prompt_bytes = 2 * layers * kv_heads * head_size * 2 * tokens
    return int(free_gb * 1e9 // prompt_bytes)
```
</details>

## Takeaways

- The cache holds each token's keys and values, for every layer. It holds no answers.
- The causal mask means that adding tokens never changes earlier keys and values.
- KV is thousands of times larger than its text, so providers cannot keep it for long.

Next: [03 · Reuse across requests](03_reuse_across_requests.ipynb).
"""

# %% [markdown]
"""
# 01 · Prefill and decode

**20 minutes.** You will split a request into its two phases, time each of them, and be able to say
which requests a cache can speed up and which it cannot.
"""

# %%
import time

import torch

from prefixlab import load_model
from prefixlab.exercises import check
from prefixlab.samples import HANDBOOK
from prefixlab.views import diagram, labs, lines, token_strip

model = load_model()

# %% [markdown]
"""
## Text becomes tokens

A model never sees letters. A **tokenizer** cuts the text into pieces from a fixed list, and the
model gets each piece's number. `model.encode` turns text into those numbers, and `model.decode`
turns them back.

**Predict.** The sentence below has six words. How many tokens is it?
"""

# %%
sentence = "Fixing a puncture costs 12 dollars."
print(model.encode(sentence))
pieces = model.tokenizer.pieces(sentence)
assert len(pieces) > len(sentence.split())
token_strip("A token is a word, part of a word, a digit or a space", pieces)

# %% [markdown]
"""
## Two phases

All that a model can do is take some tokens and score every possible next token. The scores are
called **logits**, and one trip through the model is a **pass**. Answering takes two phases:

1. **Prefill** computes the whole prompt in one pass, and gives the first token of the answer.
2. **Decode** feeds that token back in to get the next, and so on: one pass for each token.
   (This phase shares only its name with `model.decode`.)

Each pass leaves notes on its tokens, so that later passes need not compute them again. The
notes are the **KV cache**, `kv` below. Lesson 02 opens it up.
"""

# %%
diagram("prefill-and-decode")

# %%
prompt = model.encode(HANDBOOK + "\nQ: How long is the warranty on a frame?\nA:")
kv = model.new_kv()

logits = model.forward(prompt, kv)  # prefill
print(f"prefill: {len(prompt)} tokens in, {model.decode([logits.argmax()])!r} out")
for _ in range(4):
    token = int(logits.argmax())  # the position of the highest score is the token's number
    logits = model.forward([token], kv)  # decode
    print(f"decode:  {model.decode([token])!r} in, {model.decode([logits.argmax()])!r} out")
assert len(kv) == len(prompt) + 4

# %% [markdown]
"""
## A longer prompt

**Predict.** We make the prompt four times as long, from 512 tokens to 2,048. What happens to the
time to first token? And to the time for each later token?

This cell times the model at several lengths, and takes about ten seconds.
"""


# %%
def seconds(function, *arguments):
    started = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - started


long_prompt = model.encode(HANDBOOK * 4)
prefill_s, step_s = {}, {}
for length in (16, 256, 512, 1024, 1536, 2048):
    kv = model.new_kv()
    prefill_s[length] = seconds(model.forward, long_prompt[:length], kv)
    step_s[length] = min(seconds(model.forward, [token], kv) for _ in range(5))

growth = {"prefill": prefill_s[2048] / prefill_s[512], "a decode step": step_s[2048] / step_s[512]}
print(", ".join(f"{name} takes ~{times:.1f} times as long" for name, times in growth.items()))

# %%
straight = {length: prefill_s[512] * length / 512 for length in prefill_s}
timings = {"one decode step": step_s, "prefill": prefill_s, "if prefill grew evenly": straight}
title = "The wait for the first token grows with the prompt; later tokens barely slow down"
lines(title, timings, "prompt tokens", "seconds", measured=True)

# %% [markdown]
"""
Prefill has two costs. Each token is multiplied through all the model's **weights**, the numbers it
learned in training: that cost grows in proportion to the prompt. Each token also looks back at
every earlier token: that cost grows with the square of the prompt, and bends the line upward. A
decode step does both for a single token, so it grows far more slowly. (Each point is one timing,
so on a busy machine the line will wobble. Run the two cells again if it does.)

A cache hit skips most of the prefill.

**Predict.** Does it also make decoding faster?
"""

# %%
kv = model.new_kv()
for name in ("miss", "hit"):
    before = model.tokens_computed
    answer = model.answer(prompt, kv, max_tokens=8)  # reuses what kv holds of the prompt
    decoded = model.tokens_computed - before - answer.computed
    print(f"{name}: prefill computed {answer.computed} in ~{answer.first_token_s:.2f} s, ", end="")
    print(f"then {decoded} decode passes of ~{min(answer.decode_s) * 1000:.0f} ms")
    assert decoded == 7 and answer.reused + answer.computed == len(prompt)

# %% [markdown]
"""
No. Decode makes the same passes over the same notes, however those notes got there. (The hit still
computes one token, the prompt's last, because it needs that token's logits.)

> ⚠ **A cache does not save network transfer.** Look at the loop: both calls were given the whole
> prompt. A provider needs all of it to recognise the prefix. You send it every time, and the
> provider skips *computing* it. Only Gemini's explicit caches, in lesson 06, work by name instead.

## Why input is cheaper than output

This section is a detour into hardware; you can skip to the lab.

A pass has two jobs. It **fetches** the weights from memory, once, however many tokens there are. And
it does **arithmetic** with them, again for each token. We time both on the model's largest table of
weights, the one that makes the logits.

**Predict.** Do 256 tokens take 256 times as long as one?
"""

# %%
table = model.network.get_output_embeddings()


def multiply(tokens):
    rows = torch.ones(tokens, table.in_features, device=table.weight.device)  # stand-in tokens
    return min(seconds(lambda: float(table(rows)[0, 0])) for _ in range(5))


one, many = multiply(1), multiply(256)
print(f"One token takes ~{one * 1000:.1f} ms, and 256 take ~{many / one:.0f} times as long.")

# %% [markdown]
"""
Far less. With one token, the processor mostly waits for the weights to arrive. With 256, they share
that one fetch, and the time is mostly arithmetic. So the two timings measure the two limits of your
machine.
"""

# %%
size = table.weight.numel()  # how many weights the table has
bytes_a_second = 4 * size / one  # each weight is 4 bytes
operations_a_second = 2 * size * 256 / many  # a multiply and an add, for each weight and token
print(f"Fetching: ~{bytes_a_second / 1e9:.0f} GB/s")
print(f"Arithmetic: ~{operations_a_second / 1e9:.0f} billion operations a second (GFLOP/s)")

# %% [markdown]
"""
A pass through the whole model takes at least as long as the slower of its two jobs. That puts a
ceiling on tokens per second. Its shape, a slope and then a flat roof, gives it the name
**roofline**. The two dots are the decode step and the prefill that you timed above.
"""

# %%
weights = model.network.num_parameters()


def fastest_pass(tokens):
    fetching = 4 * weights / bytes_a_second
    # Only the last token needs logits, so we leave that table out of the arithmetic.
    arithmetic = 2 * (weights - size) * tokens / operations_a_second
    return max(fetching, arithmetic)


speeds = {
    "decode": {1: 1 / step_s[16]},
    "prefill": {512: 512 / prefill_s[512]},
    "this machine's ceiling": {2**n: 2**n / fastest_pass(2**n) for n in range(11)},
}
title = "Fetching sets decode's ceiling (the slope); arithmetic sets prefill's (the roof)"
lines(title, speeds, "tokens in one pass", "tokens per second", log="xy", measured=True)

# %% [markdown]
"""
The dots usually sit under the ceiling, because a pass does other things too. How much of a decode
step do those take?
"""

# %%
step_ms, fetch_ms = step_s[16] * 1000, fastest_pass(1) * 1000
print(f"A decode step takes ~{step_ms:.0f} ms. Fetching the weights explains ~{fetch_ms:.0f} ms.")
print(f"The other ~{max(1 - fetch_ms / step_ms, 0):.0%} is mostly Python and framework overhead.")

# %% [markdown]
"""
Decode fetches the whole model to make one token. That is a large part of why providers charge
several times more for output than for input. In a model this small, overhead takes a good share of
each step too; in a large one, fetching dominates.

## Lab: where the time goes

The timeline uses the timings you just made. Find a request where a hit saves most of the time, and
one where it hardly matters.
"""

# %%
labs.latency_lab(prefill_s, step_s)

# %% [markdown]
"""
## Exercises

### 1. Write the loop (5 minutes)

`prompt` is a list of tokens, and `model.forward` always takes a list. Return the first `count`
tokens of the answer, always taking the highest score. No token should go through the model twice.
"""


# %%
def generate(model, prompt, count):
    return ...


check(generate)

# %% [markdown]
"""
<details><summary>Hint</summary>

Start from the cell under "Two phases". Make one `kv`, and give it to every `model.forward` call.
After the prefill, pass only the newest token.
</details>
<details><summary>Solution</summary>

```python
def generate(model, prompt, count):
    kv = model.new_kv()
    answer = [int(model.forward(prompt, kv).argmax())]
    while len(answer) < count:
        answer.append(int(model.forward(answer[-1:], kv).argmax()))
    return answer
```
</details>

### 2. Estimate a request (3 minutes)

A server prefills 5,000 tokens a second, and takes 0.02 seconds for a decode step. Return the
seconds until the *whole* answer is done, when `cached` of the `prompt` tokens are read from the
cache. All three arguments are token counts.
"""


# %%
def request_seconds(prompt, cached, answer):
    return ...


check(request_seconds)

# %% [markdown]
"""
<details><summary>Hint</summary>

Prefill covers only the tokens that are not cached, and it gives you the first token of the answer.
</details>
<details><summary>Solution</summary>

```python
def request_seconds(prompt, cached, answer):
    return (prompt - cached) / 5000 + (answer - 1) * 0.02
```
</details>

## Takeaways

- Prefill computes the prompt in one pass. Decode makes the answer, one token per pass.
- A cache shortens prefill only, so it helps most with long prompts and short answers.
- Prefill is limited by arithmetic, and decode by fetching the weights from memory.
- You still send the whole prompt every time.

Next: [02 · Inside the KV cache](02_inside_the_kv_cache.ipynb).
"""

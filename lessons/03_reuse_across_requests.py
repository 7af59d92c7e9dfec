# %% [markdown]
"""
# 03 · Reuse across requests

**25 minutes.** You will build prompt caching in three lines, check that it does not change the
answers, and find the bug that nearly everyone writes first.
"""

# %%
from prefixlab import load_model
from prefixlab.exercises import check
from prefixlab.samples import HANDBOOK, QUESTIONS
from prefixlab.views import bars, labs

model = load_model()

# %% [markdown]
"""
## Keep the prefix

Prefill the handbook once, and keep its KV. For each question, start from a copy of it. Such a request
is warm, and one that starts from nothing is cold.
"""

# %%
handbook = model.encode(HANDBOOK)
stored = model.new_kv()
model.forward(handbook, stored)


def prompt_for(question):
    return handbook + model.encode(f"\nQ: {question}\nA:")


for question in QUESTIONS[:3]:
    answer = model.answer(prompt_for(question), stored.copy(), max_tokens=14)
    print(f"{answer.reused} reused, {answer.computed} computed: {question} {answer.text}")

# %% [markdown]
"""
That is all prompt caching is. The rest of this course is about when it works and what it costs.

**Predict.** The warm run did not compute the handbook. How far are its logits from a cold run's?
"""

# %%
prompt = prompt_for(QUESTIONS[0])
cold, warm = model.answer(prompt), model.answer(prompt, stored.copy())
gap = (cold.logits - warm.logits).abs().max()
print(f"The top logit is ~{cold.logits.max():.0f}. The largest difference is ~{gap:.6f}.")
assert gap < 0.01 and cold.text == warm.text

waits = {
    f"cold, {cold.computed} tokens": cold.first_token_s,
    f"warm, {warm.computed} tokens": warm.first_token_s,
}
bars("The same logits, much sooner", waits, "seconds to first token", "~{:.2f} s")

# %% [markdown]
"""
For one question, a second may not matter. But an **agent** is a program that calls the model in a
loop, adding each tool's result to the prompt, and it waits for prefill on every lap while a person
waits for it. There the seconds often matter more than the money.
"""

# %%
prompt_sizes = [2000 + 300 * lap for lap in range(20)]
computed = {"no cache": sum(prompt_sizes), "cache": prompt_sizes[-1]}  # with it, each token once
for name, tokens in computed.items():
    wait = tokens * cold.first_token_s / cold.computed
    print(f"20 laps, {name}: {tokens:,} tokens of prefill, at least ~{wait:.0f} s on this machine")
assert computed["no cache"] > 12 * computed["cache"]

# %% [markdown]
"""
## It does not store answers

So far we have always taken the top-scoring token. Chat products usually **sample** instead: they
draw a token at random, favouring high scores. A **seed** fixes the random draws.

**Predict.** Two hits on the very same prompt, with sampling. Do they give the same answer?
"""

# %%
prompt = prompt_for("Can you describe the shop?")


def sample(kv, seed):
    return model.answer(prompt, kv, max_tokens=12, temperature=1.0, seed=seed).text


first, second, from_cold = sample(stored.copy(), 1), sample(stored.copy(), 2), sample(None, 1)
print(f"warm, seed 1: {first}\nwarm, seed 2: {second}\ncold, seed 1: {from_cold}")
assert first != second and first == from_cold

# %% [markdown]
"""
> ⚠ **A prompt cache is not a response cache.** It stores the work on the prompt, not the reply. Each hit
> decodes a fresh answer, and the same seed gives the same answer warm or cold.

## Bug hunt

Copying 27 MB for every question looks wasteful. Here is a version that does not.

**Predict.** One customer tells the assistant a secret. What does the next customer get?
"""

# %%
shared = stored.copy()
assert round(stored.nbytes / 1e6) == 27


def ask_carelessly(question):
    logits = model.forward(model.encode(f"\nQ: {question}\nA:"), shared)
    reply = []
    for _ in range(12):
        reply.append(int(logits.argmax()))
        logits = model.forward(reply[-1:], shared)
    return model.decode(reply).split("\n")[0]


# %%
ask_carelessly("My lock code is 7391. When is the shop open?")
leak = ask_carelessly("What is my lock code?")
print(f"The second customer is told:{leak}")
print(f"The cache grew from {len(stored)} to {len(shared)} tokens.")
assert "7391" in model.decode(shared.tokens)

# %% [markdown]
"""
A pass *appends* to the cache that you give it. The first customer's question stayed in `shared`, so
it became part of the second customer's prompt. You will fix this in the first exercise.

## The same thing in plain transformers

Our model runs on Hugging Face's `transformers` library. Here is the pattern with only that library,
to take home: put any model's name in place of `model.folder`. `copy.deepcopy` prevents the leak.
To save memory we load only four of the thirty layers; at home, leave that option out.
"""

# %%
import copy
import inspect

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache, logging

tokenizer = AutoTokenizer.from_pretrained(model.folder)
logging.set_verbosity_error()  # or it lists every weight that we left out
options = {"dtype": torch.bfloat16, "num_hidden_layers": 4}
plain = AutoModelForCausalLM.from_pretrained(model.folder, **options)
# transformers 5.27 renamed this argument, and older versions silently ignore the new name.
argument = "cache" if "cache" in inspect.signature(plain.forward).parameters else "past_key_values"


@torch.no_grad()
def last_logits(tokens, cache):
    output = plain(torch.tensor([tokens]), logits_to_keep=1, **{argument: cache})
    return output.logits[0, -1].float()


# %%
prefix = tokenizer.encode("Harbour Bikes is a shop by the sea. It is open from nine to six.")
question = tokenizer.encode(" It is closed on")
prefix_cache = DynamicCache()
last_logits(prefix, prefix_cache)

warm_16 = last_logits(question, copy.deepcopy(prefix_cache))
cold_16 = last_logits(prefix + question, DynamicCache())
gap = (warm_16 - cold_16).abs().max()
print(f"The cache still holds {prefix_cache.get_seq_length()} tokens.")
print(f"Warm and cold logits differ by up to ~{gap:.3f}.")
assert prefix_cache.get_seq_length() == len(prefix) and gap < 2

# %% [markdown]
"""
## Rounding

We loaded that copy with 16-bit numbers, as most servers do. Computers round after each addition,
so the order of a sum matters, and a warm run may add things up in a different order than a cold
one. That depends on the processor and the prompt's length: the gap above may well be zero.

**Predict.** How much more does the order matter in 16 bits than in 32?
"""

# %%
numbers = torch.linspace(0.01, 3, 500) ** 2 / 100
drift = {}
for precision in (torch.float32, torch.bfloat16):
    terms = list(numbers.to(precision))
    drift[precision] = abs(float(sum(terms) - sum(reversed(terms))))
    print(f"{precision}: one sum, forwards and backwards, differs by ~{drift[precision]:.6f}")
assert drift[torch.bfloat16] > 1000 * drift[torch.float32]

# %% [markdown]
"""
> ⚠ **"Caching never changes the output" is true up to rounding.** Any tiny gap between our warm
> and cold logits came from this. In 16 bits the gap can be far larger, and
> when two tokens are nearly tied it can change which one wins. Neither answer is the more correct,
> but do not write a test that expects identical text.

## KV belongs to one model

Keys and values are made by the weights. Let us nudge some weights, as a new version of a model
would, and give that model the old cache.
"""

# %%
plain = AutoModelForCausalLM.from_pretrained(model.folder, **options)
torch.manual_seed(0)
for name, weight in plain.named_parameters():
    if "v_proj" in name:  # the weights that make values
        weight.data += 0.3 * weight.data.std() * torch.randn_like(weight)

right = last_logits(prefix + question, DynamicCache())
with_old_cache = last_logits(question, copy.deepcopy(prefix_cache))
error = (right - with_old_cache).abs().max()
print(f"With the old model's cache, logits are off by up to ~{error:.1f}")
assert error > 2

# %% [markdown]
"""
That is no rounding error. Each model has its own cache, so switching models in the middle of a
conversation loses everything, even between two versions of one model.

## Lab: cold against warm

Type a question, or paste a document of your own. A new document is first stored, then raced.
"""

# %%
labs.race_lab(model, HANDBOOK, QUESTIONS[2])

# %% [markdown]
"""
## Exercises

### 1. Stop the leak (4 minutes)

`question` is a list of tokens, and `stored` is the KV of a prefix. Return the logits that follow
the question, without computing the prefix again, and leave `stored` as you found it.
"""


# %%
def next_logits(model, stored, question):
    return model.forward(question, stored)


check(next_logits)

# %% [markdown]
"""
<details><summary>Hint</summary>

`stored.copy()` works. So does something cheaper: note `len(stored)` first, and call
`stored.truncate(length)` afterwards.
</details>
<details><summary>Solution</summary>

```python
def next_logits(model, stored, question):
    length = len(stored)
    logits = model.forward(question, stored)
    stored.truncate(length)
    return logits
```
</details>

### 2. Count the work (3 minutes)

Several customers ask about one document. `document` is its length in tokens, and `questions` lists
each question's.
Return how many tokens of prefill the cache *saves*, compared with no cache. It starts empty.
"""


# %%
def tokens_saved(document, questions):
    return ...


check(tokens_saved)

# %% [markdown]
"""
<details><summary>Hint</summary>

The questions are computed either way. How often is the document computed with the cache, and how
often without?
</details>
<details><summary>Solution</summary>

```python
def tokens_saved(document, questions):
    return document * max(len(questions) - 1, 0)
```
</details>

## Takeaways

- Prompt caching is keeping a prefix's KV and starting each request from it.
- The logits are the same up to rounding, and each answer is decoded afresh.
- A pass changes the cache it is given: copy it, or cut it back.
- KV belongs to one set of weights.

Next: [04 · Change one token](04_change_one_token.ipynb).
"""

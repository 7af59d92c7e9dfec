# %% [markdown] tags=["workshop"]
"""
# 04 · Change one token

**20 minutes.** In the tour, one changed digit lost the whole cache. You will see in the tensors why
it must, try two ways to cheat, and arrive at the one rule of prompt layout.
"""

# %%
import torch

from prefixlab import load_model
from prefixlab.exercises import check
from prefixlab.views import heat_map, labs

model = load_model()

# %% [markdown] tags=["workshop"]
"""
## What an edit touches

What a cache stores is a key and a value (KV) for each token, in each layer of the model. We compute
them for two prompts that differ in one word. `difference` gives, for each layer and position, the
distance between the two versions: 0 is identical, and 1 is as large as the numbers themselves.

**Predict.** Which positions differ: only the changed word, everything after it, or all of them?
"""

# %%
red = "We sold a red bike this morning, to a man with a dog. The colour of the bike was"
green = red.replace("red", "green")
pieces, edit = model.tokenizer.pieces(green), 3  # " green" is at position 3, counting from 0


def kv_of(text, **options):
    kv = model.new_kv()
    model.forward(model.encode(text), kv, **options)
    return kv


difference = kv_of(red).difference(kv_of(green))
changed = difference > 1e-4
assert not changed[:, :edit].any() and changed[1:, edit:].all()
title = "No position before the edit changes; every position after it does"
heat_map(title, difference, pieces, "", "layer")

# %% [markdown]
"""
White means identical, and any shade means changed. The words after "green" are the same words, but
each has looked back at "green" and taken some of it in. A token's KV describes *that token after
everything before it*. Only the first layer, which has not looked back yet, stays white.
"""

# %% [markdown]
"""
## The bottom row

**Predict.** In layer 0, the later positions did not change. Is that still so if we *insert* a word
instead of swapping one?
"""

# %%
old, swapped, inserted = kv_of(red), kv_of(green), kv_of(red.replace("red", "big red"))
for name, kv, shift in (("swap", swapped, 0), ("insertion", inserted, 1)):
    later = slice(edit + 1 + shift, None)  # the same words, wherever they now stand
    keys = torch.allclose(old.keys[0, :, edit + 1 :], kv.keys[0, :, later], atol=1e-4)
    values = torch.allclose(old.values[0, :, edit + 1 :], kv.values[0, :, later], atol=1e-4)
    print(f"layer 0, {name}: same keys {keys}, same values {values}")
    assert values and keys == (name == "swap")

# %% [markdown]
"""
> ⚠ **"Every later key and value changes" is true from the second layer up.** Layer 0 makes its KV
> before any attention has run, from just the token and its position. A swap moves nothing, so it
> changes one position. An insertion moves every later token, and this model mixes the position into
> the key, so later keys change even there.
"""

# %% [markdown] tags=["workshop"]
"""
## Two ways to cheat

The differences are small, so perhaps we can ignore them. First cheat: answer the green prompt from
the red prompt's cache, which is now **stale**. Second cheat: patch in the right KV for the one edited position, and keep the
rest.

**Predict.** Red or green, for each? And will patching also turn a brother into a sister?
"""


# %%
def three_ways(old, new, edit):
    caches = {"honest": kv_of(new), "stale": kv_of(old), "patched": kv_of(old)}
    caches["patched"].keys[:, :, edit] = caches["honest"].keys[:, :, edit]
    caches["patched"].values[:, :, edit] = caches["honest"].values[:, :, edit]
    logits = {}
    for name, kv in caches.items():
        kv.truncate(len(kv) - 1)  # run the last token again, to get the scores of the next one
        logits[name] = model.forward(model.encode(new)[-1:], kv)
    words = {name: model.decode([scores.argmax()]).strip() for name, scores in logits.items()}
    error = (logits["honest"] - logits["patched"]).abs().max()
    print(f"{new} ...\n  {words}\n  the patched logits are off by up to ~{error:.1f}")
    assert error > 0.1  # rounding alone would be about 0.0001
    return list(words.values())


# %%
assert three_ways(red, green, edit=3) == ["green", "red", "green"]

brother = "My brother bought a bike yesterday, and today"
assert three_ways(brother, brother.replace("brother", "sister"), edit=1) == ["she", "he", "he"]

# %% [markdown]
"""
The stale cache answers the *old* prompt. Patching gets green by luck: the logits are off by far more
than rounding, because the later words still remember red. With the sister the luck runs out, and
nothing warns you. That is why providers refuse to reuse anything after the first change.
"""

# %% [markdown]
"""
## Why the start survives

The positions before the edit are safe because of the causal mask: they never look ahead. Let us
lift the mask, so that every token sees every other.
"""

# %%
unmasked = kv_of(red, causal=False).difference(kv_of(green, causal=False))
assert (unmasked[1:, :edit] > 1e-4).all()
title = "Without the causal mask, the edit changes earlier positions too"
heat_map(title, unmasked, pieces, "", "layer")

# %% [markdown]
"""
Now nothing could be reused. Prefix caching works because these models work strictly left to right.

## The same text is not always the same tokens

**Predict.** `"The work"` is the start of `"The workshop"`. Are its *tokens* the start of the other's?
"""

# %%
for start, whole in (("The work", "The workshop"), ("Answer: ", "Answer: yes")):
    print(model.tokenizer.pieces(start), "but", model.tokenizer.pieces(whole))
    assert model.encode(whole)[: len(model.encode(start))] != model.encode(start)

# %% [markdown]
"""
No: later text can merge with the last token, and a trailing space is the usual culprit. If you cut
prompts yourself, cut at the end of a line or a message, and tokenize each part on its own.
"""

# %% [markdown] tags=["workshop"]
"""
## Lab: your own edits

The new prompt has "cat" for "dog". Change it back, and only add words at the end.
Then try an edit near the start, a second space between two words, and a capital letter.

Everything you find comes down to one rule: **stable first, changing last.**
"""

# %%
labs.edit_lab(model, red, red.replace("dog", "cat"))

# %% [markdown]
"""
## Exercises

### 1. How much can be reused? (4 minutes)

`cached` and `new` are lists of tokens. Return how many of the new prompt's tokens can take their KV
from the cache. (Ignore that a last token is run again for its logits.)
"""


# %%
def reusable(cached, new):
    return ...


check(reusable)

# %% [markdown]
"""
<details><summary>Hint</summary>

Walk along both lists with `zip`, and stop at the first difference. One list may simply end first.
</details>
<details><summary>Solution</summary>

```python
def reusable(cached, new):
    count = 0
    for old_token, new_token in zip(cached, new, strict=False):
        if old_token != new_token:
            break
        count += 1
    return count
```
</details>

### 2. Lay out a prompt (3 minutes)

Each part of a prompt is a tuple `(name, tokens, changes_per_day)`. Return the names in the order
that keeps most of the prompt cached.
"""


# %%
def lay_out(parts):
    return ...


check(lay_out)

# %% [markdown]
"""
<details><summary>Hint</summary>

A change destroys everything after it, however small the part that changed. Try
`sorted(parts, key=...)`.
</details>
<details><summary>Solution</summary>

```python
def lay_out(parts):
    return [name for name, _, _ in sorted(parts, key=lambda part: part[2])]
```
</details>

## Takeaways

- An edit leaves the KV before it alone, and changes the KV of every token after it.
- Reusing stale KV gives wrong answers with no error, so providers never do it.
- Caches match tokens, not meaning: one space is a change.
- Stable first, changing last.

Next: [05 · Finding the prefix](05_finding_the_prefix.ipynb).
"""

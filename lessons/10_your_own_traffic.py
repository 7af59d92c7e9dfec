# %% [markdown]
"""
# 10 · Your own traffic

**25 minutes.** You will measure a hit rate correctly, find the day it broke, price the fix, and
keep it fixed with one test. Everything here works the same on a log of your own.

On Binder or Colab, use the samples. Real logs and keys belong on your own machine, where
`prefixlab explain calls.jsonl` gives the same report in a terminal.
"""

# %%
import json
import tempfile
from pathlib import Path

from prefixlab import (
    LocalProvider,
    assert_stable_prefix,
    explain,
    prices_for,
    record,
    replay_traffic,
)
from prefixlab.cache import Usage
from prefixlab.exercises import check
from prefixlab.samples import CATALOGUE, HANDBOOK, QUESTIONS
from prefixlab.samples.logs import sample_log
from prefixlab.views import labs, lines

provider = LocalProvider(generate=False)  # a stand-in for the real services; it counts tokens


# %%
def build_request(question, preamble=""):
    text = preamble + HANDBOOK + CATALOGUE
    system = [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]
    messages = [{"role": "user", "content": question}]
    return {"model": "claude-opus-5", "max_tokens": 20, "system": system, "messages": messages}


# %% [markdown]
"""
## Read the usage correctly

> hit rate = read / (read + written + uncached)

**Predict.** We send the same text twice to each of two providers. Will their `input_tokens` agree?
"""

# %%
for_gpt = {"model": "gpt-4o", "instructions": HANDBOOK + CATALOGUE, "input": QUESTIONS[0]}
for _ in range(2):
    claude = provider.anthropic().messages.create(**build_request(QUESTIONS[0])).usage
    gpt = provider.openai().responses.create(**for_gpt).usage

print(f"Anthropic: input_tokens {claude.input_tokens}, read {claude.cache_read_input_tokens}")
print(f"OpenAI:    input_tokens {gpt.input_tokens}, read {gpt.input_tokens_details.cached_tokens}")
assert claude.input_tokens + claude.cache_read_input_tokens == gpt.input_tokens

# %% [markdown]
"""
> ⚠ **A small `input_tokens` does not mean a small bill.** Anthropic and Bedrock leave read and
> written tokens out of that field. OpenAI and Gemini include them. A dashboard that plots only
> Anthropic's `input_tokens` looks wonderful while every call pays for a write.

| Provider | Input field | Includes cached? | Read | Written |
|---|---|---|---|---|
| Anthropic | `input_tokens` | no | `cache_read_input_tokens` | `cache_creation_input_tokens` |
| Bedrock | `inputTokens` | no | `cacheReadInputTokens` | `cacheWriteInputTokens` |
| OpenAI | `input_tokens` or `prompt_tokens` | yes | `cached_tokens` | `cache_write_tokens` |
| Gemini | `promptTokenCount` | yes | `cachedContentTokenCount` | |

The fields are from the providers' guides of January 2027, which lesson 06 links to.

## Get a log

Wrap your client in `record`. It appends each request and reply to a file that only you can read.
The file holds your prompts, but no keys or headers.
"""

# %%
provider.clock.advance(3600)  # start cold
log_file = Path(tempfile.mkdtemp(), "calls.jsonl")
# In your own app: client = record(anthropic.Anthropic(), "calls.jsonl")
client = record(provider.anthropic(), log_file)
for question in QUESTIONS[:3]:
    client.messages.create(**build_request(question))

recorded = explain(log_file)
assert [call.usage.read > 0 for call in recorded.requests] == [False, True, True]
recorded

# %% [markdown]
"""
## Find the day it broke

Here are ten days of generated traffic from the shop. `to_frame` gives a pandas table with a row for
each call. Add up the tokens *first* and divide afterwards, so that big calls count for more.
"""

# %%
report = explain(sample_log("a bad deploy"))
calls = report.to_frame()
by_day = calls.groupby(calls.time.dt.day)
days = by_day[["read", "written", "uncached"]].sum()
hit_rates = days.read / days.sum(axis=1)
per_thousand = 1000 * by_day.cost.mean()

broke = hit_rates.diff().idxmin()
for day in (broke - 1, broke):
    print(f"Day {day}: ${per_thousand[day]:.2f} per 1,000 calls")
assert broke == 7 and per_thousand[7] > 5 * per_thousand[6]
curve = {"hit rate": (100 * hit_rates).to_dict()}
lines(f"The hit rate fell to nothing on day {broke}", curve, "day of December", "hit rate, %")

# %% [markdown]
"""
Put those two numbers on your dashboard: hit rate, and cost per thousand calls. Unlike the total
bill, neither gets worse when you merely get busier.

The report finds the same day, splits the jump into its factors, and ranks the causes by money.
"""

# %%
assert report.step.when == "2026-12-07" and report.problems[0].cause.kind == "timestamp"
report

# %% [markdown]
"""
**Predict.** Another shop's bill also jumped on day 7. Its log holds only usage, with no prompts.
Can you tell whether the cache is to blame?
"""

# %%
busier = explain(sample_log("a busier shop"))
assert max(busier.step.parts, key=busier.step.parts.get) == "volume"
busier

# %% [markdown]
"""
## Try other TTLs

A third shop has stable prompts, but its calls come about ten minutes apart, so its entries expire. `replay_traffic` runs the
same calls under each TTL, with and without the pings of lesson 08. A *cold start* in its table is a
call that read nothing. In a terminal it is
`prefixlab replay FILE`. A CSV with just a `time` column will do, if you add `--model` and
`--prefix-tokens`.
"""

# %%
quiet = Path(tempfile.mkdtemp(), "quiet.jsonl")
quiet.write_text("\n".join(map(json.dumps, sample_log("a quiet shop"))))
comparison = replay_traffic(quiet)
paid = explain(quiet).totals["cost"]
assert abs(comparison.policies["5m"].cost - paid) < 0.01 * paid
assert comparison.best == "1h"
comparison

# %% [markdown]
"""
## Keep it fixed

A miss breaks no test, so add one that it does break. Build requests with your real code, for
different users, questions and times, and pass them to `assert_stable_prefix`. It needs no key and
no network.
"""

# %%
assert_stable_prefix(build_request(QUESTIONS[0]), build_request(QUESTIONS[1]))

try:
    at_nine = build_request(QUESTIONS[0], "It is 09:00.\n")
    assert_stable_prefix(at_nine, build_request(QUESTIONS[1], "It is 09:05.\n"))
    raise RuntimeError("the test should have failed")
except AssertionError as failure:
    print(failure)

# %% [markdown]
"""
## Try a real provider (optional)

This sends two real requests, which **cost money**. The cell prints the price, and sends nothing
until you set `RUN_FOR_REAL = True`. It needs `ANTHROPIC_API_KEY` in the environment that started
Jupyter. Never type a key into a notebook.
"""

# %%
RUN_FOR_REAL = False

prices = prices_for("claude-opus-5")
worst = Usage(written=4 * gpt.input_tokens, output=40)  # two misses, at twice our token count
dollars = prices.cost(worst) + prices.output_cost(worst)
print(f"Two calls to claude-opus-5 should cost under ${dollars:.2f}.")

if RUN_FOR_REAL:
    import anthropic

    real = record(anthropic.Anthropic(), "real-calls.jsonl")
    for question in QUESTIONS[:2]:
        real.messages.create(**build_request(question))
    print(explain("real-calls.jsonl"))

# %% [markdown]
"""
## Lab: a report on any log

Pick a sample, or type the path of a log or a folder of logs. Claude Code keeps its own in
`~/.claude/projects`, and Codex in `~/.codex/sessions`.
"""

# %%
labs.log_lab()

# %% [markdown]
"""
## Exercises

### 1. One hit rate for two providers (5 minutes)

`usage` is a dictionary from Anthropic, or from OpenAI's Responses API. Return its hit rate, between
0 and 1. OpenAI's looks like `{"input_tokens": 2000, "input_tokens_details": {"cached_tokens": 1536}}`.
"""


# %%
def hit_rate(usage):
    return ...


check(hit_rate)

# %% [markdown]
"""
<details><summary>Hint</summary>

Only OpenAI's has `input_tokens_details`. For Anthropic's, the total is the sum of three fields in
the table above.
</details>
<details><summary>Solution</summary>

```python
def hit_rate(usage):
    if "input_tokens_details" in usage:
        return usage["input_tokens_details"]["cached_tokens"] / usage["input_tokens"]
    read = usage["cache_read_input_tokens"]
    return read / (read + usage["cache_creation_input_tokens"] + usage["input_tokens"])
```
</details>

### 2. An alarm (5 minutes)

`days` is a list of `(read, total)` token counts, one for each day. Return the index of the first
day whose hit rate is less than half the previous day's, or `None` if there is no such day.
"""


# %%
def first_bad_day(days):
    return ...


check(first_bad_day)

# %% [markdown]
"""
<details><summary>Hint</summary>

Compare rates, not counts: a quiet Sunday reads few tokens and is perfectly healthy.
</details>
<details><summary>Solution</summary>

```python
def first_bad_day(days):
    rates = [read / total for read, total in days]
    return next((day for day in range(1, len(days)) if rates[day] < rates[day - 1] / 2), None)
```
</details>

## Takeaways: a checklist

**Layout**
- Stable first, changing last: tools and rules, documents, history, this turn.
- No clock, id, user name or retrieved text ahead of a shared marker.
- Tools, examples and JSON keys in a fixed order. One model and one set of settings.

**Markers and timing**
- A marker on the last stable block, and one that moves with the conversation.
- The prefix is over the model's minimum, and no turn adds 20 blocks without a marker.
- The TTL comes from your real gaps, and one call goes first before a fan-out.

**Watching**
- Hit rate and cost per thousand calls, every day.
- `assert_stable_prefix` in your tests.

Next: [11 · Capstone](11_capstone.ipynb).
"""

# %% [markdown] tags=["workshop"]
"""
# 09 · Silent misses

**30 minutes.** This is a clinic for small apps that answer correctly and overpay. You will learn a
routine that works on any of them: read `usage`, compare two requests, fix the code, check the bill.

Three facts do most of the work. A provider reuses a prompt only up to its first
changed token. It stores a prompt only up to a **marker** (`cache_control`). And it bills tokens
**read** from the cache at 0.1×, tokens **written** to it at 1.25×, and the **uncached** rest at 1×.

Each app below is a function from a customer's visit to a request. `run_app` sends it six visits, a
minute apart, through a local stand-in for the provider, and returns the log.
"""

# %%
import json
import os
import random
import subprocess
import sys
import uuid
from itertools import combinations

from prefixlab import explain
from prefixlab.exercises import check
from prefixlab.samples import CATALOGUE, HANDBOOK, SECTIONS, TOOLS
from prefixlab.samples.logs import run_app
from prefixlab.views import bars, labs, token_bars


# %%
def request(system, question, history=(), model="claude-opus-5", **more):
    marked = {"type": "text", "text": system, "cache_control": {"type": "ephemeral"}}
    messages = [*history, {"role": "user", "content": question}]
    return {"model": model, "max_tokens": 100, "system": [marked], "messages": messages} | more


# %% [markdown] tags=["workshop"]
"""
## The routine

**Step 1: read `usage`.** A healthy app writes once and then reads.
"""


# %%
def clock_app(visit):
    return request(f"Today is {visit.now:%d %B %Y, %H:%M}.\n{HANDBOOK}", visit.question)


log = run_app(clock_app)
usages = {f"call {n}": call.usage for n, call in enumerate(explain(log).requests, 1)}
assert all(usage.read == 0 for usage in usages.values())
token_bars("Every call writes and none reads: something changes before the marker", usages)

# %% [markdown]
"""
**Step 2: compare two requests**, as they were sent. Only the first difference matters.
"""

# %%
first, second = (json.dumps(record["request"]) for record in log[:2])
at = next(i for i, (a, b) in enumerate(zip(first, second, strict=False)) if a != b)
print(first[at - 30 : at + 20], second[at - 30 : at + 20], " " * 30 + "^", sep="\n")

# %% [markdown]
"""
`explain` does the same for every call in a log, names the cause of each miss (here `prefix_changed`,
by a `timestamp`), and puts a price on it. What "was possible" is the bill without those misses.
"""

# %%
report = explain(log)
assert report.problems[0].cause.kind == "timestamp"
report

# %% [markdown]
"""
**Steps 3 and 4: fix the code, and check the bill.**
"""


# %%
def clock_app_fixed(visit):
    return request(HANDBOOK, f"Today is {visit.now:%d %B %Y, %H:%M}.\n{visit.question}")


fixed = explain(run_app(clock_app_fixed))
assert not fixed.problems and fixed.totals["cost"] < report.totals["cost"] / 3
fixed

# %% [markdown]
"""
For anything that changes there are only three cures, and that was the first: **move it** after
the marker. The others are to **keep it the same**, and to **delete it**.
"""

# %% [markdown] tags=["workshop"]
"""
## The waiting room

**Predict.** For each app, what changes from one call to the next, and which cure would you use?
"""

# %%
draw = random.Random(0)  # so that "random" is the same each time you run this
examples = [f"Example {n}: {section}" for n, section in enumerate(SECTIONS[:4])]


def traced(visit):
    return request(f"Trace {uuid.UUID(int=draw.getrandbits(128))}\n{HANDBOOK}", visit.question)


def personal(visit):
    return request(f"You are helping {visit.customer}.\n{HANDBOOK}", visit.question)


def few_shot(visit):
    return request("\n".join([*draw.sample(examples, 4), HANDBOOK]), visit.question)


def searching(visit):
    return request(f"{HANDBOOK}\nFound for this question: {SECTIONS[visit.number]}", visit.question)


# %%
def picky(visit):
    return request(HANDBOOK, visit.question, tools=[*list(combinations(TOOLS, 2))[visit.number]])


def thrifty(visit):
    model = "claude-opus-5" if visit.number < 3 else "claude-sonnet-5-5"
    return request(HANDBOOK, visit.question, model=model)


def behind_a_proxy(visit):
    body = request(HANDBOOK, visit.question)
    return body | {"system": "".join(block["text"] for block in body["system"])}  # "normalised"


# %%
def diagnose(app):
    """Print the app's costliest problem and where it is, and return its name."""
    problems = explain(run_app(app)).problems
    label, where = (problems[0].label, problems[0].cause.where) if problems else ("healthy", "")
    print(f"{app.__name__:19}{label:34}{where or ''}")
    return label


patients = [traced, personal, few_shot, searching, picky, thrifty, behind_a_proxy]
found = [diagnose(app) for app in patients]
kinds = ["random_id", "edited", "reordered", "edited", "edited"]
changed = [f"prefix_changed ({kind})" for kind in kinds]
assert found == [*changed, "setting_changed", "no_breakpoint"]

# %% [markdown]
"""
`edited` is any change with no more exact name, and `no_breakpoint` means that there is no marker.

| App | What changes | Cure |
|---|---|---|
| `traced` | A random id that the model does not need | Delete it, or move it into the request's `metadata` |
| `personal` | The customer, so each one has a cache of their own | Move it |
| `few_shot` | The order of the examples | Keep it the same |
| `searching` | Retrieved text, ahead of the marker | Move it |
| `picky` | The tools, which come before everything else | Keep it the same: send all the tools |
| `thrifty` | The model, and each has its own cache. Changing a setting, such as `tool_choice`, also loses part of it | Keep it the same |
| `behind_a_proxy` | Nothing! The marker is stripped on the way | Look at what *arrives*, and fix the proxy |

Try a cure of your own with `diagnose`. Here they all are, applied to one app.
"""


# %%
def cured(visit):
    system = "\n".join([*examples, HANDBOOK])
    changing = f"You are helping {visit.customer}.\nFound: {SECTIONS[visit.number]}\n"
    for_our_logs = {"user_id": visit.customer}  # metadata is not part of the prompt
    return request(system, changing + visit.question, tools=TOOLS, metadata=for_our_logs)


totals = {app.__name__: explain(run_app(app)).totals for app in [*patients, cured]}
paid = {name: total["cost"] / total["cost_without_cache"] for name, total in totals.items()}
assert min(paid, key=paid.get) == "cured" and sum(share > 1 for share in paid.values()) > 4
title = "Most of these apps pay more than they would with no cache"
bars(title, paid, "bill, as a share of no cache", "{:.0%}")

# %% [markdown]
"""
## The one that works on your laptop

This app collects its tool names in a `set`. Within one process, a set always comes out in the same
order, so every test passes. But Python shuffles string hashes each time it starts. We start it
twice, as two workers would.
"""


# %%
def worker_order(seed):
    code = f"print(*set({[tool['name'] for tool in TOOLS]}))"
    environment = os.environ | {"PYTHONHASHSEED": str(seed)}
    return subprocess.check_output([sys.executable, "-c", code], env=environment, text=True).split()


orders = [worker_order(seed) for seed in (1, 2)]
for order in orders:
    print(*order)

# %%
by_name = {tool["name"]: tool for tool in TOOLS}


def two_workers(visit):
    tools = [by_name[name] for name in orders[visit.number % 2]]
    return request(HANDBOOK, visit.question, tools=tools)


assert diagnose(two_workers) == "prefix_changed (reordered)"

# %% [markdown]
"""
Each worker, and each restart, builds a cache of its own. JSON can do the same to you: the model sees it as text, so the order of its keys counts.
"""


# %%
def from_the_database(visit):
    settings = [("currency", "USD"), ("region", "harbour"), ("units", "metric")]
    rows = draw.sample(settings, 3)  # a query with no ORDER BY may return its rows in any order
    return request(json.dumps(dict(rows)) + HANDBOOK, visit.question)


assert diagnose(from_the_database) == "prefix_changed (key_order)"
assert json.dumps({"b": 1, "a": 2}) == '{"b": 1, "a": 2}'  # a dict keeps the order it was given

# %% [markdown]
"""
> ⚠ **A dictionary does not shuffle its keys, so look at what filled it.** Python's dicts keep the
> order they were given, and Go's
> [`encoding/json`](https://pkg.go.dev/encoding/json#Marshal) sorts map keys, so both are stable. Order
> is lost in sets, in [Swift's dictionaries](https://github.com/swiftlang/swift-evolution/blob/main/proposals/0206-hashable-enhancements.md),
> and on a trip through a Postgres [`jsonb`](https://www.postgresql.org/docs/current/datatype-json.html)
> column, which returns keys in its own order and not the one you sent. (All as of January 2027.)

## The long conversation

To save tokens, this chat keeps only its last six messages. Another rewrites a summary of the older
ones on every turn.

**Predict.** Is either cheaper than sending the whole history?
"""

# %%
transcript = []
for n in range(20):
    transcript.append({"role": "user", "content": f"Part {n}? {SECTIONS[n % 9]}"})
    transcript.append({"role": "assistant", "content": f"Noted, part {n}."})


def chat(visit, keep, summary=False):
    *history, latest = transcript[: 2 * visit.number + 1]
    history = history[-keep:]
    if summary:
        history.insert(0, {"role": "user", "content": f"Summary: {visit.number} parts were noted."})
    return request(HANDBOOK, latest["content"], history, cache_control={"type": "ephemeral"})


# %%
chats = {
    "whole history": lambda visit: chat(visit, keep=99),
    "last six messages": lambda visit: chat(visit, keep=6),
    "summary and last six": lambda visit: chat(visit, keep=6, summary=True),
}
reports = {name: explain(run_app(app, calls=20)) for name, app in chats.items()}
bills = {name: report.totals["cost"] for name, report in reports.items()}
assert reports["last six messages"].problems[0].cause.kind == "history_trimmed"
assert min(bills, key=bills.get) == "whole history"
title = "Sending fewer tokens costs more, when it moves the rest"
bars(title, bills, "dollars for 20 turns", "${:.4f}")

# %% [markdown]
"""
Dropping the oldest message changes the start of the history, so the rest is written again. Only
append. When a conversation really is too long, cut a lot at once, as lesson 07 works out.
"""

# %% [markdown] tags=["workshop"]
"""
## Lab: two requests

Make the two times the same, and see the report clear. Then try an extra space, or the model
`claude-opus-5-5`.
You can paste two request bodies of your own, for Anthropic, Bedrock, OpenAI or Gemini. With no
reply to go by, the report *estimates* the token counts. The bodies stay in this notebook's process, so on Binder or Colab do not paste anything private.
"""

# %%
first = request(f"It is 09:00.\n{HANDBOOK}{CATALOGUE}", "Hi")
second = request(f"It is 09:01.\n{HANDBOOK}{CATALOGUE}", "Hi")
labs.diff_lab(first, second)

# %% [markdown] tags=["workshop"]
"""
## Exercises

### 1. Three faults in one app (6 minutes)

The model must still see every tool, the handbook, the catalogue, the customer, the time and the
question. The check reports one fault at a time.
"""


# %%
def shop_app(visit):
    tools = random.Random(visit.number).sample(TOOLS, len(TOOLS))
    system = f"{HANDBOOK}\nCustomer: {visit.customer}\n{CATALOGUE}\nTime: {visit.now:%H:%M}"
    return request(system, visit.question, tools=tools)


check(shop_app)

# %% [markdown]
"""
<details><summary>Hint</summary>

One thing needs to stay the same, and two need to move. The marker is at the *end* of
`system`, so the end of `system` is still ahead of it.
</details>
<details><summary>Solution</summary>

```python
def shop_app(visit):
    this_turn = f"Customer: {visit.customer}\nTime: {visit.now:%H:%M}\n{visit.question}"
    return request(f"{HANDBOOK}\n{CATALOGUE}", this_turn, tools=TOOLS)
```
</details>

### 2. Stable JSON (4 minutes)

A model sees JSON as text, so the same keys in another order are a changed prefix. And a Python
set's order can change from run to run.
Return `data` as JSON text that is the same whatever order its keys and sets happen to be in. The
order of a *list* has meaning, so keep that.
"""


# %%
def stable_json(data):
    return json.dumps(data, default=list)


check(stable_json)

# %% [markdown]
"""
<details><summary>Hint</summary>

`json.dumps` has a `sort_keys` option. It calls `default` on anything it cannot write itself, such
as a set.
</details>
<details><summary>Solution</summary>

```python
def stable_json(data):
    return json.dumps(data, sort_keys=True, default=sorted)
```
</details>
"""

# %% [markdown]
"""
## Takeaways

- Writes with no reads mean that something changes before the marker. No writes and no reads
  mean that there is no marker, or that the prefix is too short.
- Compare requests as they were sent, and look at the first difference.
- Move it, keep it the same, or delete it.

Next: [10 · Your own traffic](10_your_own_traffic.ipynb).
"""

# %% [markdown] tags=["workshop"]
"""
# 06 · Breakpoints

**35 minutes.** You will place cache markers with the official SDKs, and predict a request's `usage`
before you send it. Providers' guides call a marker a *breakpoint*.

These are the requests you would send to the real service; lines that mention `provider` only let us
skip time and look inside. The one line to change is the one that makes the client:
there it is `client = anthropic.Anthropic()`. Here the model name picks the rules and prices, and
our small model's tokenizer does the counting, so real counts will differ somewhat. We only care
about counts, so `generate=False` skips running the model.
"""

# %%
from prefixlab import LocalProvider, rules_for
from prefixlab.cache import Usage
from prefixlab.exercises import check
from prefixlab.samples import CATALOGUE, HANDBOOK, QUESTIONS, TOOLS
from prefixlab.views import labs, token_bars

provider = LocalProvider(generate=False)
client = provider.anthropic()
MARKER = {"type": "ephemeral"}


def send(messages, model="claude-opus-5", **more):
    usage = client.messages.create(model=model, max_tokens=20, messages=messages, **more).usage
    return Usage(
        uncached=usage.input_tokens,
        written=usage.cache_creation_input_tokens,
        read=usage.cache_read_input_tokens,
    )


# %%
def empty_cache():
    provider.clock.advance(7200)  # the provider's clock is virtual: let every entry expire


def text(words, marked=False):
    return {"type": "text", "text": words} | ({"cache_control": MARKER} if marked else {})


def user(*blocks):
    return {"role": "user", "content": list(blocks)}


# %% [markdown] tags=["workshop"]
"""
## One line

A request is a list of **content blocks**: a tool, a piece of text, an image. Each can be any
length.

Anthropic caches nothing until you ask. The simplest way to ask is `cache_control` at the top level of the request, which puts a marker on its last block.
"""

# %%
empty_cache()
history, turns = [], {}
for number, question in enumerate(QUESTIONS[:4], 1):
    history.append(user(text(question)))
    turns[f"turn {number}"] = send(history, system=HANDBOOK, cache_control=MARKER)
    history.append({"role": "assistant", "content": "Let me look that up in the handbook. " * 8})

assert turns["turn 4"].read == turns["turn 3"].read + turns["turn 3"].written
token_bars("In a conversation, each turn reads the past and writes only what is new", turns)

# %% [markdown]
"""
The marker moves forward with the conversation. For a chat or an agent, this one line is often all
you need. But it always lands on the last block, so that block must be there next time too.

**Predict.** Now three *different* customers each ask one question, with the same line. They share
the whole handbook. How much do the second and third read? Then we try again with the marker on the
handbook.
"""

# %%
empty_cache()
calls = {}
for number, question in enumerate(QUESTIONS[:3], 1):
    usage = send([user(text(question))], system=HANDBOOK, cache_control=MARKER)
    calls[f"marker on the question, customer {number}"] = usage
for number, question in enumerate(QUESTIONS[:3], 1):
    usage = send([user(text(question))], system=[text(HANDBOOK, marked=True)])
    calls[f"marker on the handbook, customer {number}"] = usage

assert [usage.read > 0 for usage in calls.values()] == [False, False, False, False, True, True]
token_bars("A marker on the changing block writes every time and never reads", calls)

# %% [markdown]
"""
An entry is written **only at a marker**, and is found only by a request that matches all of it.
"Handbook + first question" was stored; "handbook" alone never was. So the marker goes on the **last
block that stays the same**. Tools come before the system prompt, so they must stay the same too. Here
is that last request as the provider saw it:
"""

# %%
provider.receipt()

# %% [markdown]
"""
## Tools, then system, then messages

Whatever order you write the arguments in, the provider lays them out in that order. You may use up
to four markers. We put one at the end of each part.

The shop's four tools alone are too short to cache, so we add one that holds the catalogue.
"""

# %%
catalogue = {"name": "catalogue", "description": CATALOGUE, "input_schema": {"type": "object"}}
tools = [*TOOLS, catalogue | {"cache_control": MARKER}]
chat = user(text("I have a question about my bike. " * 50, marked=True))
base = {"tools": tools, "system": [text(HANDBOOK, marked=True)], "messages": [chat]}

empty_cache()
send(**base)
tools_end, system_end, messages_end = (end.tokens for end in provider.receipt().plan.writes)
print(f"Markers at tokens {tools_end} (tools), {system_end} (system) and {messages_end} (messages)")

# %% [markdown]
"""
Now we change one thing at a time. Some changes are to settings, not text: `tool_choice` says whether
the model may call tools, `thinking` whether it reasons before it answers, and an output schema fixes
the JSON it must write.

**Predict.** Which changes lose everything? Do the settings lose anything?
"""

# %%
photo = {"type": "image", "source": {"type": "url", "url": "https://example.com/bike.png"}}
schema = {"type": "object", "properties": {}, "additionalProperties": False}
changes = {
    "nothing": {},
    "the message": {"messages": [user(text("I have a question about my helmet. " * 50, True))]},
    "tool_choice": {"tool_choice": {"type": "none"}},
    "thinking": {"thinking": {"type": "disabled"}},
    "an image, at the very end": {"messages": [chat, user(photo)]},
    "the system prompt": {"system": [text("Be brief. " + HANDBOOK, True)]},
    "an output schema": {"output_config": {"format": {"type": "json_schema", "schema": schema}}},
    "the order of tools": {"tools": [*TOOLS[::-1], tools[-1]]},
    "the model": {"model": "claude-opus-5-5"},
}

# %%
empty_cache()
send(**base)
after = {name: send(**base | change) for name, change in changes.items()}
expected = [messages_end] + [system_end] * 4 + [tools_end] * 2 + [0] * 2
assert [usage.read for usage in after.values()] == expected
token_bars("A change loses its own part and every part after it", after)

# %% [markdown]
"""
Some settings count as part of the prefix, as if they stood at the start of one of the three parts.
Whether the request holds *any* image is such a setting, which is why the first image loses even the
messages before it. On some models a change of thinking settings loses the earlier parts too.
So keep settings fixed, and order your content by how often it changes:

1. tools and rules, which change when you deploy;
2. documents and examples, which change with the task;
3. the conversation's history, which only grows;
4. this turn.

What if the rules must change in the middle of a conversation? Newer Claude models let you *append*
a message with the role `system`, instead of editing the one at the top.
"""

# %%
empty_cache()
so_far = [*history, user(text("Thanks!"))]
send(so_far, system=HANDBOOK, cache_control=MARKER)

rule = "From now on, answer in French."
appended = [*so_far, {"role": "system", "content": rule}]
ways = {
    "edit the top": send(so_far, system=HANDBOOK + rule, cache_control=MARKER),
    "append": send(appended, system=HANDBOOK, cache_control=MARKER),
}
assert ways["edit the top"].read == 0 and ways["append"].hit_rate > 0.95
token_bars("Appending a rule keeps the whole conversation cached", ways)

# %% [markdown]
"""
## The lookback

How did turn 4 find turn 3's entry, when the marker had moved? From each marker, the provider looks
back through **20 positions** for an entry, the marker's own being the first.

**Predict.** One turn adds 19 blocks, say search results. Another adds 20. Which of them hit?
"""


# %%
def add_blocks(count, extra_marker=None):
    empty_cache()
    send([user(text(HANDBOOK))], cache_control=MARKER)
    results = [text(f"Search result {n}.", marked=n == extra_marker) for n in range(count)]
    return send([user(text(HANDBOOK), *results)], cache_control=MARKER)


added = {
    "19 blocks": add_blocks(19),
    "20 blocks": add_blocks(20),
    "20, with a marker at 10": add_blocks(20, 10),
}
assert [usage.read > 0 for usage in added.values()] == [True, False, True]
token_bars("An entry 20 blocks back is alive but out of reach; a marker in between finds it", added)

# %% [markdown]
"""
Several tool calls in a row count as just one position, and so do their results, so agents that call
tools in parallel are safe. Markers are free, but there is a limit:
"""

# %%
import anthropic

try:
    send([user(*[text(f"Part {n}.", marked=True) for n in range(5)])])
    raise AssertionError("five markers were accepted")
except anthropic.BadRequestError as error:
    print(error.status_code, error.body["error"]["message"])

# %% [markdown]
"""
## The silent minimum

A prefix under the model's minimum length is not cached, and nothing tells you. Minimums run from
512 to 4,096 tokens (January 2027), and documents have been wrong about them. So measure: send a prompt twice, and
see whether the second call reads. Then halve the range until you have the answer.

**Predict.** Our handbook caches on `claude-opus-5`. Will it on the smaller `claude-haiku-4-5`?
"""


# %%
def probe(model, words):
    request = {"model": model, "system": [text(f"Probe {words:05}" + " bike" * words, True)]}
    send([user(text("Hi"))], **request)
    return send([user(text("Hi"))], **request).read


too_short, enough = 0, 8192
while enough - too_short > 1:
    middle = (too_short + enough) // 2
    if probe("claude-haiku-4-5", middle):
        enough = middle
    else:
        too_short = middle

minimum = probe("claude-haiku-4-5", enough)
print(f"The shortest prefix that claude-haiku-4-5 caches has {minimum:,} tokens.")
assert minimum == rules_for("claude-haiku-4-5").minimum > turns["turn 1"].total

# %% [markdown]
"""
It will not: the handbook is far too short. One probe with a long prompt also tells you whether a
model, a cloud platform or your company's proxy caches at all.

## OpenAI

With the real service, the client is `openai.OpenAI()`.

**Predict.** OpenAI caches without being asked. We send one long document with two different
questions. Does the second call read?
"""

# %%
gpt = provider.openai()


def second_call(model, **on_document):
    empty_cache()
    for question in QUESTIONS[:2]:
        parts = [text(HANDBOOK + CATALOGUE) | on_document, text(question)]
        usage = gpt.chat.completions.create(model=model, messages=[user(*parts)]).usage
    read = usage.prompt_tokens_details.cached_tokens
    written = usage.prompt_tokens_details.cache_write_tokens
    return Usage(uncached=usage.prompt_tokens - read - written, written=written, read=read)


# %%
models = {
    "gpt-4o": second_call("gpt-4o"),
    "gpt-5.6-sol": second_call("gpt-5.6-sol"),
    "gpt-5.6-sol, marked": second_call("gpt-5.6-sol", prompt_cache_breakpoint={"mode": "explicit"}),
}
assert [usage.read > 0 for usage in models.values()] == [True, False, True]
assert models["gpt-4o"].read % 128 == 0
token_bars("From GPT-5.6, a shared document needs a marker too", models)

# %% [markdown]
"""
> ⚠ **"OpenAI needs only a stable prefix" was true before GPT-5.6.** Older models store an entry
> every 128 tokens, for free. Newer ones put one marker after the latest message, and charge for the
> write: the same trap as Anthropic's one line.

| | How you ask | TTL | Write price |
|---|---|---|---|
| Anthropic | `cache_control` on a block, or at the top level | 5 minutes or 1 hour | 1.25× or 2× |
| Claude on Bedrock | a `{"cachePoint": {"type": "default"}}` block *after* the content | the same | the same |
| OpenAI before GPT-5.6 | nothing | 5 to 30 minutes | no extra |
| OpenAI from GPT-5.6 | nothing, or `prompt_cache_breakpoint` on a block | 30 minutes or 12 hours | 1.25× or 2.5× |
| Gemini, implicit | nothing; best effort | not published | no extra |
| Gemini, explicit | create a cache, then pass its name as `cachedContent` | fixed; reads do not extend it | a fee per hour |

From the caching guides of [Anthropic](https://platform.claude.com/docs/en/build-with-claude/prompt-caching),
[Bedrock](https://docs.aws.amazon.com/bedrock/latest/userguide/prompt-caching.html),
[OpenAI](https://developers.openai.com/api/docs/guides/prompt-caching) and
[Gemini](https://ai.google.dev/gemini-api/docs/caching), as of 2 January 2027.
"""

# %% [markdown] tags=["workshop"]
"""
## Lab: build a request

Each row is a block, with its place in the prompt and its marker. In code, the one-hour marker is
`{"type": "ephemeral", "ttl": "1h"}`. You may mix TTLs in one request, but the one-hour markers must
come first. Predict the usage before each Send.

1. Send again as it is. Then change the clock, and send.
2. Rearrange the blocks so that a new time no longer matters.
3. Wait 6 minutes, and send. Then make the entry survive that wait. A read keeps an entry's old TTL,
   so let the old one expire first.
"""

# %%
labs.request_lab()

# %% [markdown] tags=["workshop"]
"""
## Exercises

### 1. Place the markers (6 minutes)

The shop has a few long manuals, and customers ask about one at a time. Return the request's
`system` and `messages`, so that a question about a known manual reads the handbook *and* the
manual, and a question about a new manual still reads the handbook.
"""


# %%
def manual_request(manual, question):
    return {"system": [text(HANDBOOK)], "messages": [user(text(question), text(manual, True))]}


check(manual_request)

# %% [markdown]
"""
<details><summary>Hint</summary>

Order the three blocks by how often they change. Each prefix that you want to read back needs a
marker of its own.
</details>
<details><summary>Solution</summary>

```python
def manual_request(manual, question):
    return {"system": [text(HANDBOOK, True)], "messages": [user(text(manual, True), text(question))]}
```
</details>

### 2. Predict the usage (6 minutes)

A request has `total` tokens, and one marker after the first `marker` of them. An earlier request
left an entry for the first `held` tokens (0 if there is none). The provider only looks back, so it
finds an entry that ends at or before the marker. It caches nothing if the marked prefix is under the
model's minimum, here 512 tokens. Return
`(read, written, uncached)`.
"""


# %%
def predict_usage(total, marker, held):
    return ...


check(predict_usage)

# %% [markdown]
"""
<details><summary>Hint</summary>

The three numbers add up to `total`. Take two special cases first: a marker under the minimum, and
an entry that ends *after* the marker. The provider only looks back.
</details>
<details><summary>Solution</summary>

```python
def predict_usage(total, marker, held):
    if marker < 512:
        return 0, 0, total
    read = held if held <= marker else 0
    return read, marker - read, total - marker
```
</details>
"""

# %% [markdown]
"""
## Takeaways

- Entries are written only at markers. Mark the last block that stays the same.
- The order is tools, system, messages, and a change loses everything after it. Settings count.
- A marker looks back 20 positions, and does nothing under the model's minimum.
- When in doubt, send it twice and read `usage`.

Next: [07 · The cost math](07_cost_math.ipynb).
"""

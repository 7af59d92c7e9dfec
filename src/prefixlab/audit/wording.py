"""Everything that `explain` says, in one place."""

# For each cause or kind: what happened, and the cure.
ADVICE = {
    "rejected": ("The provider would refuse the request: {why}", "Fix the request."),
    "no_breakpoint": (
        "The request has no cache marker, so nothing is stored.",
        "Mark the last block that stays the same. If your code does, look for a proxy that "
        "strips markers.",
    ),
    "below_minimum": (
        "The prefix has about {marked:,} tokens, and {model} caches none under {minimum:,}.",
        "Put more stable content before the marker, or use a model with a lower minimum.",
    ),
    "setting_changed": (
        "A setting that is part of the cache key changed.",
        "Keep it the same for all calls that share a prefix.",
    ),
    "breakpoint_too_late": (
        "The marker comes after the part that changes, so the shared part is never stored.",
        "Put a marker on the last block that stays the same. Split a block that holds both parts.",
    ),
    "timestamp": (
        "A date or time changes inside the cached prefix.",
        "Move it after the last marker, or delete it.",
    ),
    "random_id": (
        "An id changes inside the cached prefix.",
        "Move it after the last marker or into the request's metadata, or delete it.",
    ),
    "reordered": (
        "The same items come in a different order.",
        "Sort them, and keep them out of sets and shuffles.",
    ),
    "key_order": (
        "The same JSON has its keys in a different order.",
        "Sort the keys, or send back the exact text that you received.",
    ),
    "whitespace": (
        "Only spaces or line ends differ.",
        "Build the text in one place, in one way.",
    ),
    "history_trimmed": (
        "Earlier messages are gone, so everything after them has moved.",
        "Only append. When you must trim, cut a lot at once and seldom.",
    ),
    "edited": (
        "Content changed inside the cached prefix.",
        "Put what changes after the last marker, and append instead of editing.",
    ),
    "expired": (
        "The entry expired: {gap:,.0f} s passed between calls.",
        "Run `prefixlab replay` on this log to see if a longer TTL or pings would pay.",
    ),
    "not_ready": (
        "The call that writes the entry had not begun to answer.",
        "Send one call, wait for its first token, then send the rest.",
    ),
    "beyond_lookback": (
        "The entry is alive, but too many blocks before the marker to be found.",
        "Add a marker in the middle of long turns, or keep one where the last call had it.",
    ),
    "breakpoint_too_early": (
        "A long stretch after the last marker repeats, and is paid in full each time.",
        "Put a marker at the end of what repeats, and move anything that changes after it.",
    ),
    "unexplained": (
        "The provider read less than expected, and the log does not show why.",
        "If the log has only usage, capture requests with prefixlab.record(). Otherwise check "
        "routing and workspaces; a best-effort cache also just misses at times.",
    ),
}

NOTES = {
    "assumed_automatic": "No rules are known for {model!r}: assumed an automatic cache.",
    "assumed_markers": "No rules are known for {model!r}: assumed claude-opus-5's.",
    "best_effort": "{title}: caching is best effort, so estimated reads are an upper bound.",
    "held_by_provider": "Some prompts are held by the provider and have no usage: counts unknown.",
    "near_minimum": "A prefix is estimated near the {minimum:,}-token minimum of {model}. It was "
    "taken as cached; only real usage can tell.",
    "no_price": "No price is known for {model!r}, so its calls are left out of the dollars.",
}

FACTORS = {
    "volume": "number of calls",
    "prompt_size": "prompt size",
    "hit_rate": "hit rate",
    "model": "model price",
    "output": "output",
}
HEALTHY = "No avoidable misses."
BLAME_CACHE = "Caching is the main reason."
BLAME_PARTLY = "Caching is part of it, but the main reason is the {factor}."
BLAME_OTHER = "Caching is not to blame: the main reason is the {factor}."
LIVE_CLOCK = (
    "{where} holds the current time ({text!r}) inside the cached prefix. These requests match "
    "only because they were built in the same moment. Move it after the last marker."
)

"""Look up a model's cache rules. The rules themselves are data, in rules.toml."""

import difflib
import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Literal

from prefixlab.errors import UnknownModel


@dataclass(frozen=True, kw_only=True)
class Rules:
    provider: str
    title: str
    source: str
    checked: date
    models: Sequence[str]
    # Where entries go: at the user's markers, at markers and the last message, or at intervals.
    style: Literal["markers", "breakpoints", "automatic"]
    minimum: int  # shortest prefix that is cached, in tokens
    lifetimes: Mapping[str, float]  # seconds by name, the default first
    settings: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by first tier they change
    interval: int = 0  # tokens between automatic entries
    lookback: int = 0  # positions searched from a marker
    max_markers: int = 0
    marker_lookups: Sequence[int] = (0, 0)  # the first and the latest so many are looked up
    auto_marker: bool = True  # takes a top-level cache_control
    renew_in_full: bool = True  # a read renews the entry's own lifetime, whatever it asks for
    can_prewarm: bool = False
    keeps_thinking: bool = True
    system_messages: bool = False  # takes role "system" inside Anthropic's messages
    instructions_last: bool = False
    explicit_caches: bool = False
    best_effort: bool = False  # may miss for no reason, so a prediction is an upper bound
    assumed: bool = False  # the model is unknown, and these are the generic rules

    @property
    def default_ttl(self) -> str:
        return next(iter(self.lifetimes))

    @property
    def reports_writes(self) -> bool:
        """Automatic caches store for free, and count those tokens as plain input."""
        return self.style != "automatic"


@cache
def all_rules() -> tuple[Rules, ...]:
    data = tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))
    found = []
    for provider in data["provider"]:
        bedrock = provider.pop("bedrock", None)
        for group in provider.pop("group"):
            on_bedrock = group.pop("bedrock", {})
            found.append(Rules(**provider | group))
            if bedrock:
                found.append(Rules(**provider | group | bedrock | on_bedrock))
    return tuple(found)


def base_name(model: str) -> str:
    """Drop routing prefixes and dates: 'us.anthropic.claude-opus-5-v1:0' is 'claude-opus-5'."""
    name = model.strip().lower().rpartition("/")[2].rpartition("anthropic.")[2]
    name = re.sub(r"([-@]\d{4}-?\d\d-?\d\d|-latest)?(-v\d+(:\d+)?)?(\[1m\])?$", "", name)
    return name.replace(".", "-") if name.startswith("claude") else name


@lru_cache(maxsize=1024)
def rules_for(model: str, *, bedrock: bool = False) -> Rules:
    """The rules of exactly this model. An unknown one raises, with the nearest names."""
    name = base_name(model)
    bedrock = name.startswith("claude") and (bedrock or "anthropic." in model.lower())
    for rules in all_rules():
        if (rules.provider == "bedrock") == bedrock and any(
            fnmatchcase(name, pattern) for pattern in rules.models
        ):
            return rules
    known = {known for rules in all_rules() for known in rules.models if "*" not in known}
    near = difflib.get_close_matches(name[:100], sorted(known), n=3, cutoff=0.5)
    hint = f"Did you mean {', '.join(near)}?" if near else "Try claude-opus-5 or gpt-5.6-sol."
    raise UnknownModel(f"No cache rules are known for the model {model[:100]!r}. {hint}")


@cache
def generic_rules() -> Rules:
    """Automatic, best-effort prefix matching. Whoever uses it for a model must say so."""
    return replace(next(r for r in all_rules() if r.provider == "other"), assumed=True)

"""What a model charges for each kind of token."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date
from fnmatch import fnmatchcase
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from prefixlab.cache import Usage, base_name, generic_rules, rules_for
from prefixlab.cost.price_list import list_version, listed_rates
from prefixlab.errors import UnknownModel

PRICE_DATE = date(2027, 1, 2)  # the lessons use this day's prices, so that their figures hold
_MILLION = 1_000_000
_PRICE_PROVIDERS = {"bedrock": "aws", "other": None}


@dataclass(frozen=True)
class Prices:
    """Dollars per million tokens. `write` is by lifetime name, the default first."""

    input: float
    read: float
    write: Mapping[str, float]
    output: float = 0.0
    storage_per_hour: float = 0.0

    def cost(self, usage: Usage) -> float:
        """Input dollars. Output is never cached, so it is priced apart."""
        default = next(iter(self.write.values()))
        dollars = usage.uncached * self.input + usage.read * self.read + usage.written * default
        for ttl, tokens in usage.written_by_ttl.items():
            dollars += tokens * (self.write.get(ttl, default) - default)
        return dollars / _MILLION

    def cost_without_cache(self, usage: Usage) -> float:
        return usage.total * self.input / _MILLION

    def output_cost(self, usage: Usage) -> float:
        return usage.output * self.output / _MILLION


def prices_for(
    model: str, prompt_tokens: int = 0, *, bedrock: bool = False, on: date = PRICE_DATE
) -> Prices:
    """The prices in force on a day, in the long-context tier that `prompt_tokens` falls in."""
    tiers = price_tiers(model, bedrock=bedrock, on=on)
    for above, prices in reversed(tiers):
        if prompt_tokens > above:
            return prices
    return tiers[0][1]


@lru_cache(maxsize=4096)
def price_tiers(
    model: str, *, bedrock: bool = False, on: date = PRICE_DATE
) -> tuple[tuple[int, Prices], ...]:
    """Pairs of a prompt size and the prices for every token of a longer prompt, from 0 up."""
    try:
        rules = rules_for(model, bedrock=bedrock)
    except UnknownModel:
        rules = generic_rules()
    on_aws = bedrock or "anthropic." in model
    provider = "aws" if on_aws else _PRICE_PROVIDERS.get(rules.provider, rules.provider)
    listed = listed_rates(model, provider, on)
    # An unknown Claude still has the two lifetimes that the price list names.
    lifetimes = ("5m", "1h") if rules.assumed and "1h" in listed else tuple(rules.lifetimes)
    storage = _extra_prices()["storage"]["by_model"] if rules.explicit_caches else {}
    fee = next((fee for name, fee in storage.items() if fnmatchcase(base_name(model), name)), 0.0)
    multiples = _extra_prices()["write_multiple"]["by_ttl"]

    def tier(above: int) -> Prices:
        at = {
            name: by_size[max(n for n in by_size if n <= above)] for name, by_size in listed.items()
        }
        charges_writes = rules.reports_writes or rules.assumed
        write = at.get("write", at["input"]) if charges_writes else at["input"]
        writes = {
            ttl: at["input"] * multiples[ttl] if ttl in multiples else at.get(ttl, write)
            for ttl in lifetimes
        }
        return Prices(at["input"], at.get("read", at["input"]), writes, at.get("output", 0.0), fee)

    starts = {start for by_size in listed.values() for start in by_size}
    return tuple((above, tier(above)) for above in sorted(starts))


def price_source(on: date = PRICE_DATE) -> str:
    return f"list prices on {on}, from genai-prices {list_version()}"


@cache
def _extra_prices() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("extra_prices.toml").read_text(encoding="utf-8"))

"""What is known about one call once it has been explained."""

from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

from prefixlab.cache import Rules, Usage
from prefixlab.cost import Prices

# Where several apply, the earliest here is the call's cause.
CAUSES = (
    *("rejected", "no_breakpoint", "below_minimum", "setting_changed", "breakpoint_too_late"),
    *("prefix_changed", "expired", "not_ready", "beyond_lookback", "breakpoint_too_early"),
    *("unexplained", "first_seen"),
)
_YEAR_2001 = 1e9  # a smaller time counts from the start of the log, and is not a date


@dataclass(slots=True)
class Cause:
    name: str
    tokens: int = 0  # how many could have been read without it
    where: str | None = None
    kind: str | None = None
    before: str | None = None  # the few characters that differ
    after: str | None = None
    facts: dict[str, Any] = field(default_factory=dict)  # for its sentence in wording.py


@dataclass(slots=True)
class Finding:
    origin: str
    time: float | None
    model: str
    usage: Usage | None  # None when it cannot be known
    source: str  # reported or estimated
    causes: list[Cause] = field(default_factory=list)
    prices: Prices | None = None
    bedrock: bool = False
    related: "Finding | None" = field(default=None, repr=False)
    shared: int = 0  # tokens at the start that it has in common with the related call
    continues: bool = False  # it is the next turn of the related call's conversation

    @property
    def cause(self) -> str | None:
        return self.causes[0].name if self.causes else None

    @property
    def cost(self) -> float | None:
        if self.usage and not self.usage.total:
            return 0.0
        return self.prices.cost(self.usage) if self.prices and self.usage else None

    @property
    def lost_tokens(self) -> int:
        if not (self.causes and self.usage):
            return 0
        could = min(max(cause.tokens for cause in self.causes), self.usage.total)
        return max(could - self.usage.read, 0)

    @property
    def lost(self) -> float | None:
        """Dollars paid for the lost tokens, less what reading them would have cost."""
        tokens = self.lost_tokens
        if not tokens:
            return 0.0
        if not (self.prices and self.usage):
            return None
        written = min(tokens, self.usage.written)  # writes come first in a prompt
        writes = Usage(written=self.usage.written, written_by_ttl=self.usage.written_by_ttl)
        paid = self.prices.cost(writes) * written / max(self.usage.written, 1)
        paid += self.prices.cost(Usage(uncached=tokens - written))
        return paid - self.prices.cost(Usage(read=tokens))


def expired(tokens: int, gap: float, rules: Rules) -> Cause:
    """A pause longer than any TTL on offer, such as a night, is not an avoidable loss."""
    return Cause(
        "expired", tokens if gap <= max(rules.lifetimes.values()) else 0, facts={"gap": gap}
    )


def moment(time: float | None) -> datetime | None:
    return datetime.fromtimestamp(time, UTC) if time and time > _YEAR_2001 else None


def price_day(time: float | None) -> date:
    """A call is priced as on its own day, or today when the log gives no date."""
    when = moment(time)
    return when.date() if when else date.today()

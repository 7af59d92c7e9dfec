"""Token counts in one form, whichever provider reported them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(slots=True)
class Usage:
    """Each input token is in exactly one of `uncached`, `written` and `read`."""

    uncached: int = 0
    written: int = 0
    read: int = 0
    output: int = field(default=0, repr=False)
    # `written` by lifetime name. What it leaves out was written for the default lifetime.
    written_by_ttl: Mapping[str, int] = field(default_factory=dict, repr=False)

    @property
    def total(self) -> int:
        return self.uncached + self.written + self.read

    @property
    def hit_rate(self) -> float:
        return self.read / self.total if self.total else 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.uncached + other.uncached,
            self.written + other.written,
            self.read + other.read,
            self.output + other.output,
            dict(Counter(self.written_by_ttl) + Counter(other.written_by_ttl)),
        )

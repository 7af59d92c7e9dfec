"""Virtual time, so that nobody waits for an entry to expire."""

import math
from dataclasses import dataclass

from prefixlab.errors import InputError


@dataclass
class Clock:
    now: float = 0.0

    def advance(self, seconds: float) -> None:
        if not 0 <= seconds < math.inf:
            raise InputError(f"The clock moves forward by 0 or more seconds, not {seconds}.")
        self.now += seconds

"""The result of `explain`: as short text, JSON, a data frame or a notebook picture."""

import re
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from prefixlab.audit import wording
from prefixlab.audit.finding import Cause, Finding, moment, price_day
from prefixlab.audit.step import Step, find_step
from prefixlab.cache import Usage
from prefixlab.cost import price_source
from prefixlab.text import dollars, printable

_PROBLEMS_SHOWN = 5


@dataclass
class Problem:
    """The calls that missed for one reason, with the costliest of them as the example."""

    cause: Cause
    origin: str
    calls: int
    tokens: int
    lost: float | None
    also: list[str]

    @property
    def label(self) -> str:
        return self.cause.name + (f" ({self.cause.kind})" if self.cause.kind else "")

    def lines(self) -> list[str]:
        cause = self.cause
        what, cure = wording.ADVICE[cause.kind or cause.name]
        lost = f"{self.tokens:,} tokens" if self.lost is None else dollars(self.lost)
        lines = [f"{self.label}: {_calls(self.calls)}, {lost} lost", what.format(**cause.facts)]
        lines.append(
            f"at   {cause.where} in {self.origin}" if cause.where else f"at   {self.origin}"
        )
        if cause.before is not None:
            lines += [f"was  {cause.before}", f"now  {cause.after}"]
        if self.also:
            lines.append(f"also {', '.join(self.also)}")
        return [*lines, f"cure {cure}"]


@dataclass(repr=False)
class Report:
    requests: list[Finding]
    notes: list[str]  # assumptions made
    warnings: list[str]  # parts of the log that were not used

    @cached_property
    def usage(self) -> Usage:
        known = [finding.usage for finding in self.requests if finding.usage]
        names = ("uncached", "written", "read", "output")
        return Usage(**{name: sum(getattr(usage, name) for usage in known) for name in names})  # type: ignore[arg-type]

    @cached_property
    def totals(self) -> dict[str, Any]:
        """Dollars are for input, over the calls with a known price, and None if there are none."""
        priced = [(f.prices, f.usage, f.lost or 0) for f in self.requests if f.prices and f.usage]
        cost = sum(prices.cost(usage) for prices, usage, _ in priced)
        money = {
            "cost": cost,
            "cost_without_cache": sum(
                prices.cost_without_cache(usage) for prices, usage, _ in priced
            ),
            "cost_possible": cost - sum(lost for *_, lost in priced),
        }
        known = any(finding.usage for finding in self.requests)
        return {
            **_counts(self.usage if known else None),
            "hit_rate": self.usage.hit_rate if known else None,
            **(money if priced else dict.fromkeys(money)),
            "unpriced_calls": sum(finding.cost is None for finding in self.requests),
        }

    @cached_property
    def problems(self) -> list[Problem]:
        """Ranked by money lost."""
        groups: dict[tuple, list[Finding]] = {}
        for finding in self.requests:
            if finding.lost_tokens or finding.cause == "rejected":
                cause = finding.causes[0]
                place = re.sub(r"\d+", "", cause.where or "")  # a conversation moves it each turn
                groups.setdefault((cause.name, cause.kind, place), []).append(finding)
        problems = []
        for group in groups.values():
            worst = max(group, key=lambda finding: finding.lost_tokens)
            known = [lost for finding in group if (lost := finding.lost) is not None]
            also = [cause.name for cause in worst.causes[1:] if cause.name != "first_seen"]
            tokens = sum(finding.lost_tokens for finding in group)
            lost = sum(known) if known else None
            problems.append(Problem(worst.causes[0], worst.origin, len(group), tokens, lost, also))
        return sorted(
            problems, key=lambda p: (p.cause.name != "rejected", -(p.lost or 0), -p.tokens)
        )

    @cached_property
    def step(self) -> Step | None:
        return find_step(self.requests)

    def to_json(self) -> dict[str, Any]:
        return {
            "requests": [_row(finding) for finding in self.requests],
            "totals": self.totals,
            "step": self.step and asdict(self.step),
            "notes": self.notes,
            "warnings": self.warnings,
        }

    def to_frame(self) -> Any:
        """One row per call: a pandas frame, or a polars one where pandas is not installed."""
        rows = [
            _row(finding) | {"time": moment(finding.time) or finding.time}
            for finding in self.requests
        ]
        try:
            import pandas
        except ImportError:
            import polars

            return polars.DataFrame(rows, infer_schema_length=None)
        return pandas.DataFrame(rows)

    def __repr__(self) -> str:
        lines = [*self._summary(), *(_step_lines(self.step) if self.step else ()), ""]
        for rank, problem in enumerate(self.problems[:_PROBLEMS_SHOWN], 1):
            title, *details = problem.lines()
            lines += [f"{rank}. {title}", *(f"   {line}" for line in details), ""]
        if hidden := self.problems[_PROBLEMS_SHOWN:]:
            lines += [f"Smaller causes: {', '.join(problem.label for problem in hidden)}.", ""]
        if not self.problems and not (self.step and _blame(self.step) == wording.BLAME_CACHE):
            lines += [wording.HEALTHY, ""]
        return "\n".join(map(printable, lines + self.notes)).rstrip()

    def _ipython_display_(self) -> None:
        from prefixlab.views.reports import report_picture

        report_picture(self)._ipython_display_()

    def _summary(self) -> list[str]:
        totals, usage = self.totals, self.usage
        if totals["hit_rate"] is None:
            return [f"{_calls(len(self.requests))}, with unknown token counts."]
        estimated = sum(finding.source == "estimated" for finding in self.requests)
        label = " (estimated)" if estimated == len(self.requests) else f" ({estimated:,} estimated)"
        lines = [
            f"{_calls(len(self.requests))}{label * bool(estimated)}, hit rate {usage.hit_rate:.1%}: "
            f"{usage.read:,} tokens read, {usage.written:,} written, {usage.uncached:,} uncached."
        ]
        if totals["cost"] is not None:
            lines.append(
                f"Input cost {dollars(totals['cost'])}; {dollars(totals['cost_without_cache'])} "
                f"with no cache; {dollars(totals['cost_possible'])} was possible."
            )
        return lines

    @property
    def price_note(self) -> str:
        return f"Dollars are {price_source(price_day(self.requests[-1].time))}."


def _calls(count: int) -> str:
    return f"{count:,} call{'s' * (count != 1)}"


def _counts(usage: Usage | None) -> dict[str, int | None]:
    return {name: getattr(usage, name, None) for name in ("uncached", "written", "read")}


def _row(finding: Finding) -> dict[str, Any]:
    cause = finding.causes[0] if finding.causes else Cause("")
    return {
        "time": finding.time,
        "model": finding.model,
        **_counts(finding.usage),
        "output": finding.usage.output if finding.usage and finding.source == "reported" else None,
        "source": finding.source,
        "cost": finding.cost,
        "lost": finding.lost,
        "cause": finding.cause,
        **{name: getattr(cause, name) for name in ("where", "kind", "before", "after")},
        "other_causes": [other.name for other in finding.causes[1:]],
        "origin": finding.origin,
    }


def _blame(step: Step) -> str:
    change = step.after - step.before
    main = max(step.parts, key=lambda factor: step.parts[factor] / change)
    if main == "hit_rate":
        return wording.BLAME_CACHE
    sentence = (
        wording.BLAME_PARTLY if step.parts["hit_rate"] / change > 0.2 else wording.BLAME_OTHER
    )
    return sentence.format(factor=wording.FACTORS[main])


def _step_lines(step: Step) -> list[str]:
    lines = [
        "",
        f"From {step.when} the bill, output included, went from {dollars(step.before)} to "
        f"{dollars(step.after)} per {step.unit}:",
    ]
    for factor, part in sorted(step.parts.items(), key=lambda item: -abs(round(item[1], 6))):
        rates = f"  ({step.hit_rate_before:.0%} to {step.hit_rate_after:.0%})" * (
            factor == "hit_rate"
        )
        amount = "+" * (round(part, 4) > 0) + dollars(round(part, 4))
        lines.append(f"   {wording.FACTORS[factor]:<16}{amount:>11}{rates}")
    return [*lines, _blame(step)]

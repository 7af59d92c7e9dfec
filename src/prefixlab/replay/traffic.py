"""Bring a CSV or a log into the one table that policies are compared on."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from prefixlab.audit import Finding, explain
from prefixlab.errors import InputError
from prefixlab.logs.files import Progress
from prefixlab.logs.names import CONVERSATION_NAMES, MODEL_NAMES
from prefixlab.logs.table import Table, read_table
from prefixlab.logs.times import read_times
from prefixlab.logs.usage_table import has_cache_counts

_SHORTEST_PREFIX = 512  # tokens; no provider with markers caches less
_INPUT_NAMES = ("inputtokens", "input", "prompttokens")
_SHARED_NAMES = ("sharedwithprevious", "sharedtokens", "shared")
_OUTPUT_NAMES = ("outputtokens", "output", "completiontokens")
_DURATION_NAMES = ("durations", "duration")


@dataclass
class Traffic:
    """One row per request.

    time, model, bedrock   when, and to what
    input, marked          all its tokens, and how many of them are before its last marker
    conversation, shared   the tokens it shares with the conversation's previous request
    app, prefix            the tokens it shares with every request of the app
    """

    rows: pl.DataFrame
    assumptions: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def traffic_from_table(
    path: Path, model: str | None, prefix: int | None, progress: Progress
) -> Traffic:
    progress(f"Reading {path.name}", 0)
    table = read_table(path)
    if has_cache_counts(table):
        return traffic_from_log(path, model, prefix, progress)
    progress(f"Reading {path.name}", 0.5)
    inputs, shared = table.find(*_INPUT_NAMES), table.find(*_SHARED_NAMES)
    conversation = table.find(*CONVERSATION_NAMES)
    if not inputs and not prefix:
        raise InputError(f"{path} has no input_tokens column, so give --prefix-tokens.")
    if shared and not inputs:
        raise InputError(f"{path} has shared tokens but no input_tokens column.")
    _check_unused_columns(table)
    rows = table.cells.select(
        time=read_times(table),
        model=_models(table, model),
        bedrock=False,
        input=_required(table, inputs) if inputs else pl.lit(prefix, pl.Int64),
        conversation=pl.col(conversation).fill_null("") if conversation and inputs else pl.lit(""),
        app=0,
        prefix=pl.lit(prefix or 0, pl.Int64),
    )
    notes = [f"All requests start with the same {prefix:,} tokens."] if prefix else []
    if shared:
        counts = table.counts(shared).fill_null(0)
        table.refuse(shared, counts > rows["input"], "is more than the input tokens")
        return Traffic(rows.with_columns(shared=counts, marked="input"), notes)
    if conversation and inputs:
        notes.append("No shared column: each request is taken to extend its conversation.")
        return Traffic(rows.with_columns(shared="input", marked="input"), notes)
    if not prefix:
        raise InputError(
            f"{path} does not say what requests share. Give --prefix-tokens, or add a "
            "conversation or shared_with_previous column."
        )
    marked = rows["input"].clip(upper_bound=prefix)
    return Traffic(rows.with_columns(shared=marked, marked=marked), notes)


def _required(table: Table, column: str) -> pl.Series:
    counts = table.counts(column)
    table.refuse(column, counts.is_null(), "is not a number of tokens")
    return counts


def _models(table: Table, model: str | None) -> pl.Expr:
    if model:
        return pl.lit(model)
    column = table.find(*MODEL_NAMES)
    if not column:
        raise InputError(f"{table.path} has no model column, so give --model.")
    table.refuse(
        column, table.cells[column].is_null(), "is not a model: fill it in, or give --model"
    )
    return pl.col(column).str.to_lowercase()


def _check_unused_columns(table: Table) -> None:
    """Neither changes an input bill, but a bad value there often means a shifted row."""
    if output := table.find(*_OUTPUT_NAMES):
        table.counts(output)
    if duration := table.find(*_DURATION_NAMES):
        table.refuse(duration, table.cells[duration].str.contains(r"^-.*[1-9]"), "is negative")


def traffic_from_log(
    path: Path, model: str | None, prefix: int | None, progress: Progress
) -> Traffic:
    report = explain(path, progress=progress)
    calls = [(f, f.usage) for f in report.requests if f.usage and f.usage.total]
    if not calls:
        raise InputError(f"{path} holds no calls with known token counts.")
    if calls[0][0].time is None:
        raise InputError(f"{path} has no times, and a replay needs them.")
    apps, prefixes = _apps([finding for finding, _ in calls])
    rows: dict[int, dict] = {}
    for finding, usage in calls:
        related, app = rows.get(id(finding.related)), apps[id(finding)]
        common = prefixes.get(app, 0)
        same_thread = finding.continues or finding.shared > 1.1 * common > 0
        has_markers = usage.written or (usage.read and "claude" in finding.model)
        rows[id(finding)] = {
            "time": finding.time,
            "model": model or finding.model,
            "bedrock": finding.bedrock and not model,
            "input": usage.total,
            "marked": usage.read + usage.written if has_markers else usage.total,
            "conversation": related["conversation"] if related and same_thread else len(rows),
            "shared": finding.shared,
            "app": 0 if prefix else app,
            "prefix": prefix or (min(common, finding.shared) if related else common),
        }
    # One-off questions to an app share a single keepalive, not one each.
    turns = Counter(row["conversation"] for row in rows.values())
    for row in rows.values():
        if turns[row["conversation"]] == 1:
            row["conversation"] = -1 - row["app"]
    notes = ["What requests share, and how much of each is marked, is taken from the log."]
    return Traffic(pl.DataFrame(list(rows.values())), notes, report.warnings)


def _apps(findings: list[Finding]) -> tuple[dict[int, int], dict[int, int]]:
    """Each call's app, by following related calls, and the prefix that an app's calls share."""
    apps: dict[int, int] = {}
    prefixes: dict[int, int] = {}
    for finding in findings:
        app = apps[id(finding)] = apps.get(id(finding.related), len(apps))
        if not finding.continues and finding.shared >= _SHORTEST_PREFIX:
            prefixes[app] = min(prefixes.get(app, finding.shared), finding.shared)
    return apps, prefixes

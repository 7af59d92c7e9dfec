"""Explain a call from its usage alone, by comparing it with the call before it."""

from prefixlab.audit.finding import Cause, Finding, expired
from prefixlab.cache import Rules, base_name


def clearly_less(read: float, expected: float) -> bool:
    return read < 0.9 * expected - 128


class UsageHistory:
    def __init__(self) -> None:
        self._latest: dict[str, Finding] = {}  # by conversation
        self._latest_on: dict[tuple[str, str], Finding] = {}  # by conversation and model
        self._ttl: dict[tuple[str, str], float] = {}

    def explain(self, finding: Finding, conversation: str, rules: Rules) -> None:
        usage = finding.usage
        if usage is None:
            return
        stream = (conversation, base_name(finding.model))
        before, same_model = self._latest.get(conversation), self._latest_on.get(stream)
        ttl = self._ttl.get(stream, rules.lifetimes[rules.default_ttl])
        self._latest[conversation] = self._latest_on[stream] = finding
        if asked := [rules.lifetimes[t] for t in usage.written_by_ttl if t in rules.lifetimes]:
            self._ttl[stream] = min(asked)
        finding.related, finding.continues, finding.shared = same_model or before, True, usage.read
        if before is None or finding.related is None:
            finding.causes = [] if usage.read else [Cause("first_seen")]
            return

        def cached(earlier: Finding) -> int:
            old = earlier.usage or usage
            if (rules.reports_writes and not rules.assumed) or old.written:
                return min(old.read + old.written, usage.total)
            # An automatic cache stores all of a prompt, but only a conversation sends it all again.
            tokens = min(old.total if conversation or not usage.read else old.read, usage.total)
            return tokens if tokens >= rules.minimum else 0

        could = cached(finding.related)
        if not (clearly_less(usage.read, could) or (could and not usage.read)):
            return
        gap = (finding.time or 0) - (finding.related.time or 0)
        if before is not same_model and (same_model is None or gap > ttl):
            finding.causes.append(
                Cause("setting_changed", could, "model", None, before.model, finding.model)
            )
        if gap > ttl:
            finding.causes.append(expired(could, gap, rules))
            finding.shared = could
        finding.causes = finding.causes or [Cause("unexplained", could)]

"""Write the table in docs/providers.md from the rules data: `python -m tools.provider_table`."""

import re
from itertools import groupby

from prefixlab.cache import Rules, all_rules
from tools.lessons import ROOT

PAGE = ROOT / "docs" / "providers.md"


def _entries(rules: Rules) -> str:
    if rules.style == "automatic":
        return f"every {rules.interval:,} tokens, best effort"
    implicit = " and the latest message" * (rules.style == "breakpoints")
    return f"at markers{implicit}; {rules.max_markers} at most, lookback {rules.lookback}"


def page() -> str:
    sections = []
    for title, found in groupby(sorted(all_rules(), key=lambda r: r.title), lambda r: r.title):
        groups = list(found)
        first = groups[0]
        ttls = ", ".join(
            f"`{name}` ({seconds / 60:g} min)" for name, seconds in first.lifetimes.items()
        )
        rows = "".join(
            f"| {', '.join(f'`{m}`' for m in r.models)} | {r.minimum:,} | {_entries(r)} |\n"
            for r in groups
        )
        sections.append(
            f"## {title}\n\nTTLs: {ttls}. [Source]({first.source}), as of {first.checked}.\n\n"
            f"| Models | Minimum tokens | Entries |\n|---|---|---|\n{rows}"
        )
    table = "<!-- generated -->\n" + "\n".join(sections) + "<!-- /generated -->"
    return re.sub(
        r"(?s)<!-- generated -->.*<!-- /generated -->", lambda _: table, PAGE.read_text("utf-8")
    )


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")

"""What `explain` found, in a notebook."""

import html
import re

from prefixlab.audit import Report
from prefixlab.text import printable
from prefixlab.views.picture import Picture
from prefixlab.views.style import card, monospace


def report_picture(report: Report) -> Picture:
    warnings = [f"warning: {printable(warning)}" for warning in report.warnings[:5]]
    title, *rest = [*repr(report).split("\n"), *warnings]
    body = re.sub(r"(?m)^\d\. .*$", r"<b>\g<0></b>", html.escape("\n".join(rest)))
    return Picture("\n".join([title, *rest]), card(title, monospace(body)))

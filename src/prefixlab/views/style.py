"""One look for every picture. Each is a white card, so it reads in light and dark themes."""

import html
import textwrap
from typing import Any, NamedTuple

INK = "#1b1b1b"
FONT = "system-ui, -apple-system, 'Segoe UI', sans-serif"
MONO = "font:12.5px/1.55 ui-monospace,Menlo,Consolas,monospace"
# Not "responsive": with that, JupyterLab collapses a chart when the window's height changes.
PLOTLY_CONFIG = {"displayModeBar": False}
# For anything that is not a kind of token. All colours are from Okabe and Ito's safe palette.
SERIES = ("#009E73", "#CC79A7", "#1b1b1b", "#D55E00")
_NO_MATH = "tex2jax_ignore mathjax_ignore"  # classes that keep MathJax away from dollar signs


class Look(NamedTuple):
    colour: str
    tint: str
    pattern: str  # colour is never the only cue: bars differ in pattern, and text in underline
    underline: str


KINDS = {
    "read": Look("#0072B2", "#cbe4f5", "", "none"),
    "written": Look("#E69F00", "#fbe2ab", "/", "solid"),
    "uncached": Look("#8a8a8a", "#e6e6e6", ".", "dotted"),
}


def label(text: object) -> str:
    """Text for plotly, which would otherwise read tags, and TeX between dollar signs."""
    return html.escape(str(text), quote=False).replace("$", "&#36;")


def figure(
    title: str, traces: list[dict], x: dict, y: dict, height: int = 330, **layout: Any
) -> dict:
    """A plotly figure as plain data, which needs no import of plotly to show."""
    axis = {
        "gridcolor": "#ececec",
        "zerolinecolor": "#cccccc",
        "automargin": True,
        "fixedrange": True,
    }
    heading = "<br>".join(map(label, textwrap.wrap(title, 84)))
    return {
        "data": traces,
        "layout": {
            "title": {
                "text": heading,
                "x": 0.01,
                "y": 1,
                "yanchor": "top",
                "pad": {"t": 24},
                "font": {"size": 16},
            },
            "font": {"family": FONT, "size": 13, "color": INK},
            "paper_bgcolor": "white",
            "plot_bgcolor": "white",
            "height": height,
            "margin": {"l": 60, "r": 30, "t": 84, "b": 50},
            "legend": {
                "orientation": "h",
                "x": 1,
                "xanchor": "right",
                "y": 1,
                "yanchor": "bottom",
                "traceorder": "normal",
            },
            "xaxis": axis | x,
            "yaxis": axis | y,
            **layout,
        },
    }


def axis(title: str = "", **more: Any) -> dict:
    return {"title": {"text": label(title)}, **more}


def card(title: str, body: str) -> str:
    """`title` is text and `body` is HTML."""
    return (
        f'<div class="{_NO_MATH}" style="background:#ffffff;color:{INK};'
        f'padding:10px 12px;font:14px/1.45 {FONT};overflow-wrap:anywhere">'
        f'<div style="font-size:16px;margin-bottom:6px">{html.escape(title)}</div>{body}</div>'
    )


def for_screen_readers(text: str) -> str:
    """Words that take no room on the page, to stand in for a chart."""
    unseen = "position:absolute;width:1px;height:1px;overflow:hidden;clip-path:inset(50%)"
    return f'<div class="{_NO_MATH}" style="{unseen}">{html.escape(text)}</div>'


def paragraph(text: str) -> str:
    return f'<div style="margin-top:6px">{html.escape(text)}</div>'


def monospace(body: str) -> str:
    return f'<div style="{MONO};white-space:pre-wrap;margin-top:6px">{body}</div>'


def tinted(text: str, kind: str) -> str:
    look = KINDS[kind]
    style = f"background:{look.tint};border-bottom:2px {look.underline} {look.colour}"
    return f'<span style="{style}">{html.escape(text)}</span>'

"""The few kinds of chart that the lessons use. A title states the chart's one point."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from prefixlab.cache import Usage
from prefixlab.replay.timeline import Event
from prefixlab.views.picture import Picture
from prefixlab.views.style import INK, KINDS, SERIES, axis, figure, label


def token_bars(title: str, usages: Mapping[str, Usage]) -> Picture:
    """One bar for each request, split into read, written and uncached tokens."""
    names = [label(name) for name in usages]
    traces: list[dict] = []
    for kind, look in KINDS.items():
        counts = [getattr(usage, kind) for usage in usages.values()]
        pattern = {
            "shape": look.pattern,
            "fgcolor": look.colour,
            "bgcolor": look.tint,
            "solidity": 0.12 if kind == "written" else 0.04,
        }
        marker = {
            "color": look.tint,
            "pattern": pattern,
            "line": {"color": look.colour, "width": 1.5},
        }
        texts = [f"{count:,}" if count else "" for count in counts]
        traces.append(
            {
                "type": "bar",
                "orientation": "h",
                "name": kind,
                "y": names,
                "x": counts,
                "marker": marker,
            }
            | {
                "text": texts,
                "textposition": "inside",
                "textangle": 0,
                "insidetextanchor": "middle",
            }
        )
    totals = [usage.total for usage in usages.values()]
    x = axis("input tokens", range=[0, max(*totals, 1) * 1.02])
    y = axis(autorange="reversed", type="category", ticksuffix=" ")
    hide_cramped = {"minsize": 11, "mode": "hide"}
    facts = [
        f"{name}: {u.read} read, {u.written} written, {u.uncached} uncached"
        for name, u in usages.items()
    ]
    return Picture(
        "\n".join([title, *facts]),
        figure=figure(
            title, traces, x, y, 150 + 34 * len(names), barmode="stack", uniformtext=hide_cramped
        ),
    )


def bars(title: str, values: Mapping[str, float], unit: str, form: str = "{:,.0f}") -> Picture:
    texts = [form.format(value) for value in values.values()]
    trace = {
        "type": "bar",
        "orientation": "h",
        "y": [label(name) for name in values],
        "x": [float(value) for value in values.values()],
        "text": [label(text) for text in texts],
        "textposition": "outside",
        "marker": {"color": SERIES[0]},
    }
    x = axis(unit, range=[0, max(values.values()) * 1.18 or 1], tickformat=".0%" * ("%" in form))
    y = axis(autorange="reversed", type="category", ticksuffix=" ")
    facts = [f"{name}: {text}" for name, text in zip(values, texts, strict=True)]
    margin = {"l": 60, "r": 30, "t": 64, "b": 50}
    return Picture(
        "\n".join([title, *facts]),
        figure=figure(title, [trace], x, y, 130 + 34 * len(values), margin=margin),
    )


def lines(
    title: str,
    series: Mapping[str, Mapping[Any, float]],
    x: str,
    y: str,
    *,
    log: str = "",
    measured: bool = False,
) -> Picture:
    """Each series maps x to y. `log` names the logarithmic axes: "x", "y" or "xy"."""
    traces, facts, mark = [], [title, f"{y}, against {x}"], "~" * measured
    for number, (name, points) in enumerate(series.items()):
        ys = [float(value) for value in points.values()]
        traces.append(
            {"type": "scatter", "name": label(name), "x": list(points), "y": ys}
            | {"mode": "lines+markers" if len(ys) <= 16 else "lines"}
            | {
                "line": {
                    "color": SERIES[number % 4],
                    "dash": ("solid", "dash", "dot", "dashdot")[number % 4],
                }
            }
            | {
                "marker": {
                    "size": 13 if len(ys) == 1 else 7,
                    "symbol": ("circle", "square", "diamond", "x")[number % 4],
                }
            }
        )
        sample = sorted({0, *(len(ys) * part // 4 for part in (1, 2, 3)), len(ys) - 1})
        pairs = (f"{mark}{ys[i]:.4g} at {list(points)[i]}" for i in sample)
        # The mean lets the notebook tests notice a change in any point.
        facts.append(f"{name}: {', '.join(pairs)}; mean {mark}{sum(ys) / len(ys):.4g}")
    log_axis = {"type": "log", "dtick": 1, "tickformat": ",~f"}
    x_axis = axis(x, **(log_axis if "x" in log else {}))
    y_axis = axis(y, **(log_axis if "y" in log else {"rangemode": "tozero"}))
    return Picture("\n".join(facts), figure=figure(title, traces, x_axis, y_axis, 360))


def heat_map(
    title: str, values: Any, columns: Sequence[str], x: str, y: str, rows: Sequence[str] = ()
) -> Picture:
    """`values` is a 2-D tensor from 0 up, and `columns` the text of its tokens."""
    grid = (values.double() * 1000).round().div(1000).tolist()

    def ticks(names: Sequence[str]) -> dict:
        if not 0 < len(names) <= 48:
            return {"tickmode": "auto", "tickvals": [], "ticktext": []}
        texts = [label(name.replace("\n", "↵")) for name in names]
        return {"tickmode": "array", "tickvals": list(range(len(names))), "ticktext": texts}

    scale = [[0, "#ffffff"], [0.001, "#d5efe6"], [0.4, SERIES[0]], [1, "#00301f"]]
    trace = {
        "type": "heatmap",
        "z": grid,
        "zmin": 0,
        "zmax": 1,
        "colorscale": scale,
        "colorbar": {
            "thickness": 12,
            "tickvals": [0.01, 0.5, 1],
            "ticktext": ["above 0", "0.5", "1"],
        },
    }
    frame = {
        "showgrid": False,
        "zeroline": False,
        "showline": True,
        "mirror": True,
        "linecolor": "#cccccc",
    }
    y_axis = axis(y, **ticks(rows), **frame, autorange="reversed" if rows else True)
    margin = {"l": 60, "r": 30, "t": 64, "b": 50}
    return Picture(
        f"{title}\n{len(grid)} by {len(columns)} cells",
        figure=figure(
            title, [trace], axis(x, **ticks(columns), **frame), y_axis, 400, margin=margin
        ),
    )


def regions(title: str, winners: Mapping[tuple[float, float], str], x: str, y: str) -> Picture:
    """A map of which choice wins at each (x, y), with x on a logarithmic axis."""
    traces, facts = [], [title]
    for number, name in enumerate(dict.fromkeys(winners.values())):
        xs, ys = zip(*(point for point, winner in winners.items() if winner == name), strict=True)
        marker = {"color": SERIES[number], "size": 11, "symbol": ("circle", "square", "x")[number]}
        traces.append(
            {"type": "scatter", "mode": "markers", "name": name, "x": xs, "y": ys, "marker": marker}
        )
        facts.append(f"{name} wins at {len(xs)} points")
    return Picture(
        "\n".join(facts), figure=figure(title, traces, axis(x, type="log", dtick=1), axis(y), 380)
    )


def timeline(title: str, events: Sequence[Event], ttl: float, response_s: float = 0) -> Picture:
    """Calls and pings above the stretches of time in which the entry is alive."""

    def stretches(row: str, spans: Iterable[tuple[float, float]], colour: str) -> dict:
        merged: list[list[float]] = []
        for start, end in spans:
            if merged and start <= merged[-1][1]:
                merged[-1][1] = end
            else:
                merged.append([start, end])
        return {
            "type": "bar", "orientation": "h", "showlegend": False, "width": 0.3,
            "y": [row] * len(merged), "base": [start / 60 for start, _ in merged],
            "x": [(end - start) / 60 for start, end in merged], "marker": {"color": colour},
        }  # fmt: skip

    calls = [event for event in events if not event.is_ping]
    traces = [
        stretches("calls", ((e.time, e.time + response_s) for e in calls), "#c9c9c9"),
        stretches("entry alive", ((e.time, e.time + ttl) for e in events), SERIES[0]),
    ]
    traces[0] |= {"name": "answering", "showlegend": response_s > 0}
    for hit, name, kind, symbol in (
        (True, "hit: read", "read", "circle"),
        (False, "miss: written", "written", "square"),
    ):
        chosen = [event for event in events if event.hit == hit]
        marker = {
            "color": KINDS[kind].colour,
            "size": 12,
            "symbol": symbol,
            "line": {"color": INK, "width": 1},
        }
        traces.append(
            {"type": "scatter", "mode": "markers", "name": name, "marker": marker}
            | {
                "x": [e.time / 60 for e in chosen],
                "y": ["pings" if e.is_ping else "calls" for e in chosen],
            }
        )
    rows = ["calls", *["pings"] * (len(calls) < len(events)), "entry alive"]
    y = axis(
        type="category",
        categoryorder="array",
        categoryarray=rows,
        range=[len(rows) - 0.5, -0.5],
        ticksuffix=" ",
    )
    end = (events[-1].time + max(ttl, response_s)) / 60
    x = axis("minutes", range=[-0.02 * end, 1.02 * end])
    facts = " ".join(("ping-" * e.is_ping) + ("hit" if e.hit else "miss") for e in events)
    return Picture(
        f"{title}\n{facts}",
        figure=figure(title, traces, x, y, 260, barmode="overlay", showlegend=True),
    )

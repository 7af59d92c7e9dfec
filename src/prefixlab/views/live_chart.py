"""A plotly chart that a lab redraws in place."""

from collections.abc import Iterator
from typing import Any

import plotly.graph_objects as go

from prefixlab.views.style import PLOTLY_CONFIG


class LiveChart(go.FigureWidget):
    _complete = False

    def __init__(self, figure: dict) -> None:
        super().__init__(figure["data"], figure["layout"] | {"template": {}})
        self._config: dict = self._config | PLOTLY_CONFIG
        self._drawn, self._complete = figure, True
        self.open()

    def open(self) -> None:
        # A stock FigureWidget reaches the browser empty and is filled by later messages, which a
        # busy browser can miss: it then shows blank axes. So send it whole.
        if self._complete:
            super().open()

    def redraw(self, figure: dict) -> None:
        """Send only what changed. A lab always gives the same traces, with the same fields."""
        old, new = ([f["layout"], *f["data"]] for f in (self._drawn, figure))
        with self.batch_update():
            for target, before, after in zip([self.layout, *self.data], old, new, strict=True):
                for path, value in _changes(before, after):
                    target[path] = value
        self._drawn = figure


def _changes(old: dict, new: dict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in new.items():
        if isinstance(value, dict):
            yield from _changes(old.get(key, {}), value, f"{prefix}{key}.")
        elif value != old.get(key):
            yield prefix + key, value

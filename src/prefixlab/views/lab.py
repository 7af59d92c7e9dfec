"""The thin widget around a picture: controls in, redraw out. Works on ipywidgets 7 and 8."""

import html
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import ipywidgets as widgets

from prefixlab.errors import InputError
from prefixlab.text import encodable, printable
from prefixlab.views.picture import Picture, on_colab, publish_unseen
from prefixlab.views.style import for_screen_readers

View = Callable[..., Picture | Iterator[Picture]]
_WIDGET_TYPE = "application/vnd.jupyter.widget-view+json"
_LABELS = {"description_width": "150px"}
# JupyterLab takes plain keys as commands even in a dropdown or slider: Down leaves, and X cuts.
_KEEP_KEYS = """<script>
addEventListener("keydown", window.prefixlabKeys ??= (event) => {
  if (event.target.closest?.(".prefixlab-lab")) {
    const isCommand = event.ctrlKey || event.metaKey || (event.shiftKey && event.key == "Enter");
    event.target.toggleAttribute("data-lm-suppress-shortcuts", !isCommand && event.key != "Escape");
  }
}, true);
</script>"""


class Lab:
    """Calls `view` with the controls' values at each change.

    A slow view is a generator. It runs behind a "Working" notice, and may yield as it goes.
    """

    def __init__(
        self,
        view: View,
        controls: Mapping[str, widgets.Widget],
        buttons: Mapping[str, Callable[[], None]] | None = None,
    ) -> None:
        self.view, self.controls = view, controls
        self.picture: Picture | None = None
        self.error: Exception | None = None
        self.buttons = {
            name: widgets.Button(description=name, layout={"width": "auto"})
            for name in buttons or {}
        }
        self._status, self._html = widgets.HTML(), widgets.HTML()
        self._output = widgets.VBox([self._html])
        self._chart: Any = None
        self._lock = threading.RLock()
        self._quiet = False
        for control in controls.values():
            control.observe(lambda _: None if self._quiet else self.refresh(), "value")
        for name, action in (buttons or {}).items():
            self.buttons[name].on_click(partial(lambda action, _: self.refresh(action), action))
        wrap = {"flex_flow": "row wrap"}
        rows = [
            widgets.Box(list(group.values()), layout=wrap) for group in (controls, self.buttons)
        ]
        self.widget = widgets.VBox(
            [*rows, self._status, self._output], layout={"max_width": "900px"}
        )
        self.widget.add_class("prefixlab-lab")
        self.refresh()

    def set(self, **values: Any) -> None:
        """Move several controls, and redraw once."""
        self._quiet = True
        try:
            for name, value in values.items():
                self.controls[name].value = value
        finally:
            self._quiet = False
        self.refresh()

    def refresh(self, action: Callable[[], None] | None = None) -> None:
        with self._lock:
            try:
                if action:
                    action()
                result = self.view(**{name: c.value for name, c in self.controls.items()})
                if isinstance(result, Picture):
                    result = iter([result])
                else:
                    self._say("Working…", "hidden")
                for picture in result:
                    self._draw(picture)
                self.error = None
                self._say("&nbsp;", "visible")
            except Exception as error:  # a callback's traceback would go to a log nobody sees
                self.error, self.picture = error, None
                text = str(error) if isinstance(error, InputError) else f"The lab failed: {error!r}"
                self._say(f"⚠ {html.escape(printable(text[:400]))}", "hidden")

    def _say(self, status: str, visibility: str) -> None:
        self._status.value = f'<b role="status">{status}</b>'
        self._output.layout.visibility = visibility

    def _draw(self, picture: Picture) -> None:
        self.picture = picture
        self._html.value = picture.html or for_screen_readers(picture.summary)
        if picture.figure and self._chart is None:
            from prefixlab.views.live_chart import LiveChart  # only these labs wait for plotly

            self._chart = LiveChart(picture.figure)
            self._output.children = [self._html, self._chart]
        elif picture.figure:
            self._chart.redraw(picture.figure)
        self._output.layout.visibility = "visible"

    def _ipython_display_(self) -> None:
        if on_colab():
            from google.colab import output

            output.enable_custom_widget_manager()
        else:
            publish_unseen(_KEEP_KEYS)
        names = dict.fromkeys([*(c.description for c in self.controls.values()), *self.buttons])
        caption = "Run this cell for the live lab: " + " · ".join(filter(None, names))
        view = {"model_id": self.widget.model_id, "version_major": 2, "version_minor": 0}
        (self.picture or Picture(str(self.error))).publish({_WIDGET_TYPE: view}, caption)


def slider(name: str, value: int, low: int, high: int, step: int = 1) -> widgets.Widget:
    return widgets.IntSlider(
        value=value,
        min=low,
        max=high,
        step=step,
        description=name,
        style=_LABELS,
        layout={"width": "410px"},
    )


def choice(
    name: str, options: Sequence[Any], value: Any = None, width: str = "410px"
) -> widgets.Widget:
    style = _LABELS if name else {}
    return widgets.Dropdown(
        options=options,
        value=value or options[0],
        description=name,
        style=style,
        layout={"width": width},
    )


def number(name: str, value: float) -> widgets.Widget:
    return widgets.BoundedFloatText(
        value=value,
        min=0,
        max=10_000,
        step=0.01,
        description=name,
        style=_LABELS,
        layout={"width": "270px"},
    )


def text_box(
    name: str, value: str, rows: int = 1, width: str = "98%", **options: Any
) -> widgets.Widget:
    options |= {
        "value": value,
        "description": name,
        "style": {"description_width": "90px"},
        "layout": {"width": width},
    }
    return widgets.Textarea(rows=rows, **options) if rows > 1 else widgets.Text(**options)


def within(text: str, characters: int, what: str = "prompt") -> str:
    """Refuse an empty or oversized text before any work is done on it."""
    if not text.strip():
        raise InputError(f"The {what} is empty. Type something.")
    if len(text) > characters:
        raise InputError(
            f"This lab takes a {what} of up to {characters:,} characters; this has {len(text):,}."
        )
    return encodable(text)

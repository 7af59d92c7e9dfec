"""A picture: some HTML or a plotly figure, and the same facts in words."""

import base64
import os
import sys
from dataclasses import dataclass
from typing import Any

from prefixlab.course.files import course_files
from prefixlab.views.style import PLOTLY_CONFIG, for_screen_readers

PLOTLY_TYPE = "application/vnd.plotly.v1+json"


def on_colab() -> bool:
    return "google.colab" in sys.modules


def _building() -> bool:
    return bool(os.environ.get("PREFIXLAB_BUILD"))


def publish_unseen(markup: str) -> None:
    """HTML that takes no room, and that a stored notebook does not need."""
    from IPython.display import display

    if not _building():
        display({"text/html": markup}, raw=True)


@dataclass(repr=False)
class Picture:
    summary: str  # the alt text, and what the notebook tests compare; "~" marks a measured number
    html: str = ""
    figure: dict | None = None

    def __repr__(self) -> str:
        return self.summary

    def _ipython_display_(self) -> None:
        if self.figure:  # a live chart cannot take alt text
            publish_unseen(for_screen_readers(self.summary))
        if self.figure and on_colab():  # Colab draws plotly only through its own renderer
            import plotly.io

            plotly.io.show(self.figure, config=PLOTLY_CONFIG)
        elif self.figure:
            self.publish({PLOTLY_TYPE: self.figure | {"config": PLOTLY_CONFIG}})
        else:
            self.publish({"text/html": self.html})

    def publish(self, live: dict[str, Any], caption: str = "") -> None:
        from IPython.display import display

        # The build turns these parts into the stored PNG that GitHub shows.
        parts = {"caption": caption, "html": self.html, "figure": self.figure}
        metadata = {"prefixlab": parts} if _building() else {}
        display(live | {"text/plain": self.summary}, raw=True, metadata=metadata)


def diagram(name: str) -> Picture:
    """One of the drawings in assets/. It is embedded, since Colab cannot follow a file link."""
    svg = (course_files() / "assets" / f"{name}.svg").read_text(encoding="utf-8")
    title = svg.partition("<title>")[2].partition("</title>")[0]
    source = "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    return Picture(title, f'<img alt="{title}" src="{source}" style="width:100%;max-width:800px">')

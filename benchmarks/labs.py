"""From a slider's key press to the changed picture, in Chromium, beside a bare FigureWidget."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from benchmarks.timing import Row, shown
from tools import browser, lessons

_BARE = """\
import ipywidgets, plotly.graph_objects as go
from prefixlab.exercises import reference
from prefixlab.views import labs
figure, slider = go.FigureWidget(go.Bar(x=[1, 2], y=[1, 2])), ipywidgets.IntSlider(5)
def update(change):
    with figure.batch_update():
        figure.data[0].y, figure.layout.title.text = [1, change.new], str(change.new)
slider.observe(update, "value")
ipywidgets.VBox([slider, figure])"""
_LABS = {
    "00 TTL": "labs.ttl_lab(600)",
    "01 timeline": "labs.latency_lab({16: 0.03, 512: 0.4}, {16: 0.02, 512: 0.03})",
    "02 memory": "labs.memory_lab()",
    "05 tree": "labs.tree_lab(['The shop is open from nine to six on every weekday.'] * 3, 'Hi')",
    "07 bill": "labs.bill_lab()",
    "08 pings": "labs.keepalive_lab()",
    "11 calls": "labs.traffic_lab({'original': reference.original})",
}
_PRESS = """async ([output, key]) => {
    const started = performance.now();
    const picture = output.querySelector(".js-plotly-plot") ??
        [...output.querySelectorAll(".widget-html")].pop();
    await new Promise((done) => {
        if (picture.once) picture.once("plotly_afterplot", done);
        else new MutationObserver(done).observe(picture, {childList: true, subtree: true});
        output.querySelector(".noUi-handle").dispatchEvent(new KeyboardEvent("keydown", {key}));
    });
    return (performance.now() - started) / 1000;
}"""


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        cells = [new_markdown_cell("Labs"), *map(new_code_cell, (_BARE, *_LABS.values()))]
        book = new_notebook(cells=cells, metadata=lessons.notebook("00_tour").metadata)
        nbformat.write(book, Path(folder, "00_tour.ipynb"))  # the file that opens first
        with browser.course_server(Path(folder)) as (url, _), browser.chromium() as chromium:
            page = chromium.new_page(viewport={"width": 1280, "height": 900})
            page.goto(url)
            browser.run_all(page)
            page.locator(".js-plotly-plot").nth(5).wait_for()
            times: list[list[float]] = [[] for _ in range(len(_LABS) + 1)]
            for key in ["ArrowLeft", "ArrowRight"] * 8:
                for laps, output in zip(
                    times,
                    page.locator(".jp-OutputArea-output:has([role=slider])").all(),
                    strict=True,
                ):
                    output.scroll_into_view_if_needed()
                    page.wait_for_timeout(250)
                    laps.append(page.evaluate(_PRESS, [output.element_handle(), key]))
    bare, *ours = map(median, times)
    for name, time in zip(_LABS, ours, strict=True):
        yield [
            f"Lab {name}",
            shown(time),
            f"bare `FigureWidget`: {shown(bare)}",
            f"{time / bare:.1f}× the time",
            "within 2×",
        ]

import json
import os
import urllib.error
import urllib.request

import pytest
from playwright.sync_api import expect

from tools import browser

pytestmark = pytest.mark.skipif(
    not (browser.chromium_path() or os.environ.get("PREFIXLAB_REQUIRE_BROWSER")),
    reason="Chromium is not on the PATH",
)


def test_lesson_00_in_jupyterlab(tmp_path):
    expect.set_options(timeout=60_000)
    with browser.course_server(tmp_path) as (url, _), browser.chromium() as chromium:
        with pytest.raises(urllib.error.HTTPError, match="403"):
            urllib.request.urlopen(url.partition("/lab")[0] + "/api/contents")
        page = chromium.new_page(viewport={"width": 1280, "height": 900})
        page.goto(url)
        browser.run_all(page)

        expect(page.get_by_text("592 of 593 tokens reused")).to_be_visible()
        described = page.locator(".jp-RenderedHTML", has_text="time on top: 0 read")
        expect(described).to_have_count(1)  # a chart's words, for screen readers
        handbook = page.get_by_label("Handbook", exact=True)
        handbook.fill("Hello. " + handbook.input_value())
        expect(page.get_by_text("0 of 595 tokens reused")).to_be_visible()

        title = page.locator(".jupyter-widgets .gtitle")
        expect(title).to_contain_text("9 of 10 calls hit")
        ttl, gap = page.get_by_role("slider").all()
        gap.focus()
        for _ in range(3):
            page.keyboard.press("ArrowRight")
        expect(title).to_contain_text("0 of 10 calls hit")
        ttl.hover()
        page.mouse.down()
        page.mouse.move(ttl.bounding_box()["x"] + 60, ttl.bounding_box()["y"], steps=5)
        expect(title).to_contain_text("9 of 10 calls hit")  # while it is still being dragged
        page.mouse.up()

        page.set_viewport_size({"width": 1280, "height": 800})
        page.wait_for_timeout(1500)  # plotly redraws a moment after a resize
        heights = [
            chart.bounding_box()["height"] for chart in page.locator(".js-plotly-plot").all()
        ]
        assert len(heights) == 3 and min(heights) > 200

        browser.close_lesson(page, "00_tour")
        browser.open_lesson(page, "00_tour")
        expect(page.get_by_text("to start the lab")).to_have_count(2)
        expect(page.get_by_text("model not found")).to_have_count(0)
    assert "widgets" not in json.loads((tmp_path / "00_tour.ipynb").read_text("utf-8"))["metadata"]


def test_a_dropdown_works_from_the_keyboard(tmp_path):
    expect.set_options(timeout=60_000)
    with browser.course_server(tmp_path) as (url, _), browser.chromium() as chromium:
        page = chromium.new_page(viewport={"width": 1280, "height": 900})
        page.goto(url)
        browser.wait_for_kernel(page)
        browser.open_lesson(page, "07_cost_math")
        browser.run_all(page)
        write_price = page.get_by_label("Write, $ per million")
        expect(write_price).to_have_value("6.25")
        page.get_by_label("Fill in prices for").press("ArrowDown")
        expect(write_price).to_have_value("10")
        page.keyboard.press("Shift+Enter")  # still runs the cell, which starts the lab afresh
        expect(write_price).to_have_value("6.25")

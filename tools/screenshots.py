"""Take the README's screenshot and animation in a real JupyterLab: `python -m tools.screenshots`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tools import browser, lessons


def main() -> None:
    assets = lessons.ROOT / "assets"
    with (
        tempfile.TemporaryDirectory() as folder,
        browser.course_server(Path(folder)) as (url, _),
        browser.chromium() as chromium,
    ):
        page = chromium.new_page(viewport={"width": 1280, "height": 760})
        page.goto(url)
        browser.run_all(page)
        page.locator(".jupyter-widgets .gtitle").wait_for()
        page.get_by_text("So the time has to go").last.evaluate(
            "e => e.parentNode.scrollIntoView()"
        )
        page.wait_for_timeout(500)
        page.screenshot(path=assets / "lesson-00.png")

        lab = page.locator(".jp-OutputArea-output > .jupyter-widgets").last
        ttl, gap = lab.get_by_role("slider").all()
        frames = []
        for slider, key, presses in ((gap, "ArrowRight", 5), (ttl, "ArrowRight", 5)):
            for _ in range(presses):
                frames.append(Image.open(io.BytesIO(lab.screenshot())).convert("RGB"))
                slider.press(key)
                page.wait_for_timeout(600)
        frames[0].save(
            assets / "ttl-lab.gif", save_all=True, append_images=frames[1:], duration=900, loop=0
        )


if __name__ == "__main__":
    main()

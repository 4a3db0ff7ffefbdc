"""The page in headless Chromium."""

import io
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
from PIL import Image

from facerec import figures
from facerec.figures.canvas import blank
from facerec.report.result import Result
from facerec.sheet.runner import Sheet, finished, save

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
]
EXERCISES = ["cloud-3d", "eigenfaces", "eigendigits"]

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def results():
    return list(map(Sheet(EXERCISES, {"quick": True}).result, EXERCISES))


@pytest.fixture(scope="module")
def report(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    page = save(list(map(finished, results)), folder / "all", folder / "models")[0]
    return page.rename(folder / "alone.html")  # away from its figures and tables


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@contextmanager
def opened(browser, file, **options):
    """A tab that fails on any script error, or on a request for anything but the page."""
    tab = browser.new_page(offline=True, **options)
    tab.set_default_timeout(120_000)  # software WebGL starts slowly on a busy machine
    requests, errors = [], []
    tab.on("request", lambda request: requests.append(request.url))
    tab.on("pageerror", lambda error: errors.append(error))
    tab.on("console", lambda line: line.type == "error" and errors.append(line.text))
    tab.goto(file.as_uri())
    yield tab
    tab.close()
    assert errors == []
    assert len([url for url in requests if not url.startswith(("data:", "blob:"))]) == 1


@pytest.fixture(scope="class")
def page(browser, report):
    """Shared, since software WebGL takes seconds to start. Left open, it would slow other tabs."""
    with opened(browser, report) as tab:
        yield tab


class TestOnADesktop:
    def test_the_contents_lead_to_sections_whose_pictures_load(self, page):
        links = page.eval_on_selector_all("nav a", "links => links.map(link => link.hash)")
        assert links == [f"#{name}" for name in EXERCISES]
        assert "88.5%" in page.inner_text("nav")
        for link in links:
            assert page.locator(f"section{link} .formula img").count() > 0
        images = page.eval_on_selector_all("img", "all => all.map(i => [i.naturalWidth, i.alt])")
        assert all(width > 0 and len(alt) > 10 for width, alt in images)
        assert page.locator("figure").count() == page.locator("figure figcaption").count() > 10

    @pytest.mark.parametrize(("section", "last"), [("eigenfaces", 199), ("eigendigits", 600)])
    def test_the_slider_changes_the_picture(self, page, section, last):
        slider = page.locator(f"#{section} .slider")
        slider.locator("input").press("Home")
        first = slider.locator("img:visible").get_attribute("src")
        assert slider.locator("output").inner_text() == "1"
        slider.locator("input").press("End")
        assert int(slider.locator("output").inner_text()) >= last
        assert slider.locator("img:visible").get_attribute("src") != first

    def test_the_cloud_rotates(self, page):
        view = page.locator("#cloud-3d .js-plotly-plot")
        view.locator("canvas").first.wait_for()
        drawn = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))"

        def eye():
            page.evaluate(drawn)
            return view.evaluate("plot => plot._fullLayout.scene._scene.getCamera().eye.x")

        def drag():
            view.scroll_into_view_if_needed()
            box = view.bounding_box()
            page.mouse.move(box["x"] + 300, box["y"] + 200)
            page.mouse.down()
            for x in range(330, 480, 30):
                page.mouse.move(box["x"] + x, box["y"] + 210)
                page.evaluate(drawn)
            page.mouse.up()
            return eye()

        assert eye() > 1
        # Software WebGL drops a drag that comes before its first frames.
        assert any(drag() < 1 for _ in range(10))

    def test_the_wheel_scrolls_the_page_over_the_cloud(self, page):
        page.locator("#cloud-3d .js-plotly-plot").hover()
        before = page.evaluate("scrollY")
        page.mouse.wheel(0, 200)
        page.wait_for_function(f"scrollY > {before}")


def test_on_a_phone_the_page_fits_and_the_cloud_waits_to_be_switched_on(browser, report):
    with opened(browser, report, viewport={"width": 360, "height": 700}) as page:
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        # Text of 9 points then has at least 9 pixels.
        pixels_to_the_inch = "all => all.map(i => 160 * i.width / i.naturalWidth)"
        assert min(page.eval_on_selector_all(".plot img", pixels_to_the_inch)) >= 72
        view = page.locator("#cloud-3d .js-plotly-plot")
        view.scroll_into_view_if_needed()
        is_touched = """plot => {
            const box = plot.getBoundingClientRect();
            return plot.contains(document.elementFromPoint(box.x + 150, box.y + 150));
        }"""
        assert not view.evaluate(is_touched)
        page.locator("#cloud-3d .scene input").check()
        assert view.evaluate(is_touched)


@pytest.mark.parametrize("width", [390, 1200])
def test_a_points_name_lies_over_the_point(browser, tmp_path, width):
    result, points = Result("test", "Test", "Who?"), np.array([[0.0, 0], [1, 3], [4, 1]])
    names = ["Ada", "Bo", "Cy"]
    result.add_figure(
        "map", lambda: figures.score_map(points, names=names, ax=blank()), "Map.", "Dots."
    )
    with opened(browser, result.save(tmp_path), viewport={"width": width, "height": 700}) as page:
        spot = page.locator("circle:visible", has_text="Bo").bounding_box()
        screen = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    red, _, blue = screen.getpixel((spot["x"] + spot["width"] / 2, spot["y"] + spot["height"] / 2))
    assert blue > red + 60


def test_a_tap_beside_a_point_of_a_biplot_shows_its_name(browser, tmp_path):
    result, points = Result("test", "Test", "Who?"), np.array([[0.0, 0], [1, 3], [4, 1]])
    names = ["Ada", "<b>Bo</b>", "Cy"]
    result.add_figure(
        "map", lambda: figures.biplot(points, np.eye(2), "xy", names=names, ax=blank()), "A", "B"
    )
    phone = {"viewport": {"width": 360, "height": 700}, "has_touch": True, "is_mobile": True}
    with opened(browser, result.save(tmp_path), **phone) as page:
        spot = page.locator("circle:visible", has_text="Bo").bounding_box()
        page.touchscreen.tap(spot["x"] + 18, spot["y"] + 6)
        assert page.inner_text(".plot output:visible") == "<b>Bo</b>"
        page.touchscreen.tap(spot["x"] - 60, spot["y"] + 6)
        assert page.locator(".plot output:visible").count() == 0


def test_print_keeps_the_stills_and_drops_the_controls(page, request):
    request.addfinalizer(lambda: page.emulate_media(media="screen"))
    page.emulate_media(media="print")
    assert page.locator("input:visible, canvas:visible").count() == 0
    assert page.locator("#cloud-3d figure img:visible").count() == 2
    assert page.pdf().startswith(b"%PDF")


def test_a_notebooks_cloud_draws_in_its_frame(browser, results, tmp_path):
    cell = tmp_path / "cell.html"
    cell.write_text(f"<meta charset=utf-8>{results[0]._repr_html_()}", "utf-8")
    with opened(browser, cell) as page:
        page.frame_locator("iframe").locator("canvas").first.wait_for()

"""The page in headless Chromium. Every check waits for its condition, and none for a time."""

import base64
import os
import queue
import re
import shutil
import time
from pathlib import Path
from urllib.request import url2pathname

import numpy as np
import pytest

from facerec import Recognizer
from facerec.web.server import opened_in_browser

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
FLAGS = ["--disable-background-networking", "--disable-component-update"]
PATIENCE = 60_000  # milliseconds
PHONE = {"viewport": {"width": 320, "height": 640}, "has_touch": True, "is_mobile": True}

# Strokes, each as x, y, x, y … in hundredths of the pad.
DIGITS = {
    "0": [[50, 18, 35, 28, 30, 50, 36, 74, 50, 82, 65, 72, 70, 48, 64, 26, 50, 18]],
    "1": [[20, 10, 19, 45]],  # small, and in a corner
    "3": [[30, 25, 50, 17, 66, 28, 48, 47, 68, 62, 55, 80, 30, 76]],
    "4": [[35, 18, 27, 55, 75, 55], [62, 20, 60, 85]],
    "7": [[28, 22, 72, 22, 45, 84]],
    "74": [[20, 40, 31, 40, 24, 56], [39, 40, 36, 50, 48, 50], [45, 42, 44, 56]],  # 45 pixels tall
}
DROP = """([text, name]) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt(0))], name));
    document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true}));
}"""

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="Chromium is not on PATH")


@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE)
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM, args=FLAGS)


@pytest.fixture
def visit(browser):
    """Opens a tab whose test fails on any script error, or on a request to anywhere else."""
    tabs, faults = [], []

    def open_tab(host, model=None, **options):
        def check_request(request):
            if not request.url.startswith((f"http://{host}/", "data:")):
                faults.append(request.url)

        def check_console(line):
            if line.type == "error" and "Failed to load resource" not in line.text:
                faults.append(line.text)

        tabs.append(tab := browser.new_page(**options))
        tab.set_default_timeout(PATIENCE)
        tab.on("request", check_request)
        tab.on("console", check_console)
        tab.on("pageerror", lambda error: faults.append(error))
        tab.goto(f"http://{host}/?token=secret")
        settled(tab)
        if model:
            switch(tab, model)
        return tab

    yield open_tab
    for tab in tabs:
        tab.close()
    assert faults == []


def part(page, name):
    return page.locator(f"[data-part={name}]")


def settled(page):
    expect(page.locator(".panel")).to_be_visible()
    expect(page.locator("[aria-busy]")).to_have_count(0)


def switch(page, model):
    old = page.locator(".panel").element_handle()
    page.locator("#models").get_by_text(model, exact=True).click()
    old.wait_for_element_state("hidden")
    settled(page)


def shown(page, name):
    settled(page)
    return part(page, name).locator("img").get_attribute("src")


def upload(page, content, name="photo.png"):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Choose an image").click()
    chooser.value.set_files({"name": name, "mimeType": "image/png", "buffer": content})


def sample(page, label):
    page.get_by_role("button", name=f"Sample {label}", exact=True).click()


def on_pad(page, stroke):
    box = part(page, "pad").bounding_box()
    return (np.reshape(stroke, (-1, 2)) * box["width"] / 100 + (box["x"], box["y"])).tolist()


def draw(page, strokes):
    for stroke in strokes:
        first, *rest = on_pad(page, stroke)
        page.mouse.move(*first)
        page.mouse.down()
        for point in rest:
            page.mouse.move(*point)
        page.mouse.up()


def test_the_browser_is_led_to_the_page_by_a_private_file(browser, host, monkeypatch):
    opened, address = queue.Queue(), f"http://{host}/?token=secret"
    monkeypatch.setattr("webbrowser.open", opened.put)
    with opened_in_browser(address), browser.new_page() as page:
        argument = opened.get(timeout=60)
        file = Path(url2pathname(argument.removeprefix("file://")))
        assert "secret" not in argument
        assert os.name == "nt" or not (file.stat().st_mode | file.parent.stat().st_mode) & 0o077
        page.goto(argument, wait_until="commit")
        settled(page)
        assert page.url == address and page.context.cookies() == []
    assert not file.exists()


def test_drawn_digits_are_read(visit, demo):
    page = visit(demo)
    for digit, strokes in DIGITS.items():
        part(page, "clear").click()
        expect(part(page, "label")).to_be_hidden()
        draw(page, strokes)
        settled(page)
        expect(part(page, "label")).to_have_text(digit)
    expect(part(page, "nearest").locator("img")).to_have_count(6)
    expect(part(page, "seen").locator("img")).to_have_js_property("naturalWidth", 28)
    expect(page.locator(".map .here")).to_be_visible()


def test_a_dropped_row_is_read_with_a_box_on_each_digit(visit, demo, mnist, png):
    page = visit(demo)
    upload(page, png(255 - np.hstack(mnist[1].images[:4]).repeat(3, 0).repeat(3, 1)))
    expect(part(page, "label")).to_have_text("7210")
    expect(page.locator(".box")).to_have_count(4)
    expect(page.locator(".box").last).to_be_visible()


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_a_page_is_transcribed_beside_its_handwriting_and_can_be_copied(
    visit, demo, mnist, png, device
):
    page = visit(demo, permissions=["clipboard-read", "clipboard-write"], **device)
    lines = np.vstack([np.hstack(mnist[1].images[rows]) for rows in ([0, 1, 2, 3], [3, 2, 1, 0])])
    upload(page, png(np.pad(255 - lines.repeat(3, 0).repeat(3, 1), 40, constant_values=255)))
    expect(part(page, "transcript").locator("text")).to_have_text(list("72100127"))
    assert part(page, "photo").text_content() == ""
    photo, typed = (part(page, name).bounding_box() for name in ("photo", "transcript"))
    assert typed["x"] >= photo["x"] + photo["width"] or typed["y"] >= photo["y"] + photo["height"]
    page.get_by_role("button", name="Copy the text").click()
    expect(part(page, "copy")).to_have_text("Copied")
    assert page.evaluate("navigator.clipboard.readText()").splitlines() == ["7210", "0127"]


def test_a_finger_draws_on_a_phone_and_nothing_overflows(visit, demo):
    page = visit(demo, **PHONE)
    touch = page.context.new_cdp_session(page)
    for at, (x, y) in enumerate(on_pad(page, DIGITS["7"][0])):
        event = {"type": "touchMove" if at else "touchStart", "touchPoints": [{"x": x, "y": y}]}
        touch.send("Input.dispatchTouchEvent", event)
    touch.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
    expect(part(page, "echo")).to_have_text("7")
    expect(part(page, "echo")).to_be_in_viewport()
    assert page.evaluate("[document.documentElement.scrollWidth, scrollY]") == [320, 0]


def test_the_face_demo_names_a_sample_on_a_phone(visit, demo):
    page = visit(demo, "faces", **PHONE)
    sample(page, "s2")
    expect(part(page, "label")).to_have_text("s2")
    for name in ("label", "photo"):
        expect(part(page, name)).to_be_in_viewport(ratio=0.99)
    assert page.evaluate("document.documentElement.scrollWidth") == 320


def test_the_keyboard_alone_draws_and_changes_the_model(visit, demo):
    page = visit(demo)

    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    press("Tab", "Tab", "Space", *["ArrowRight"] * 6, *["ArrowDown", "ArrowDown", "ArrowLeft"] * 4)
    settled(page)
    expect(part(page, "label")).to_have_text("7")
    press("Delete")
    expect(part(page, "label")).to_be_hidden()
    press("Tab", "Tab", "Tab", "Enter")
    expect(part(page, "label")).to_have_text("0")
    press(*["Shift+Tab"] * 4, "ArrowRight")
    expect(part(page, "basis")).to_have_text("Eigenfaces")


def test_a_stranger_is_unknown_until_all_may_get_a_name(visit, demo):
    page = visit(demo, "faces")
    page.locator("h3:has-text('not among') + div button").first.click()
    expect(part(page, "label")).to_have_text("unknown")
    guess = re.fullmatch(r"Best guess: (s\d+)", part(page, "guess").text_content())[1]
    expect(part(page, "nearest").locator("img")).to_have_count(6)
    part(page, "rate").select_option(label="all of them")
    expect(part(page, "label")).to_have_text(guess)


def test_the_demo_finds_each_face_in_a_photo(visit, demo, orl, png):
    page, wall = visit(demo, "faces"), np.full((200, 320), 50, np.uint8)
    wall[40:152, 30:122], wall[40:152, 190:282] = orl[0].images[[0, 5]]
    part(page, "rate").select_option(label="all of them")
    upload(page, png(wall))
    for name in ("s1", "s2"):
        expect(page.locator(".box").get_by_text(name, exact=True)).to_be_visible()

    part(page, "faces").get_by_role("button").last.click()
    chosen = part(page, "label").text_content()
    part(page, "rate").select_option(label="about 20%")
    settled(page)
    expect(part(page, "label")).to_have_text(chosen)


def test_the_demo_names_its_known_samples(visit, demo):
    page = visit(demo, "faces")
    for label in page.locator("h3:has-text('it knows') + div button").all_text_contents():
        sample(page, label)
        settled(page)
        assert part(page, "label").text_content() == label


def test_several_images_are_all_answered(visit, host, orl, png):
    page = visit(host)
    images = [png(image) for image in orl[0].images[[0, 5]]] + [b"no picture"]
    part(page, "file").set_input_files(
        [{"name": f"{at}.png", "mimeType": "image/png", "buffer": i} for at, i in enumerate(images)]
    )
    expect(part(page, "files").locator("b")).to_have_text(["s1", "s2", "no answer"])
    expect(part(page, "label")).to_have_text("s1")
    part(page, "files").get_by_text("1.png").click()
    expect(part(page, "label")).to_have_text("s2")


def test_a_retrained_model_is_noticed_and_a_long_name_stays_whole(
    visit, serving, orl, png, tmp_path
):
    path, faces = tmp_path / "family.model", orl[0].images[:10]
    Recognizer().fit(faces, np.repeat(["ann", "bo"], 5)).save(path)
    with serving([path]) as address:
        page = visit(address, **PHONE)
        upload(page, png(faces[0]))
        expect(part(page, "label")).to_have_text("ann")
        Recognizer().fit(faces, np.repeat(["Arnold_Schwarzenegger", "bo"], 5)).save(path)
        upload(page, png(faces[1]))
        expect(part(page, "label")).to_have_text("Arnold_Schwarzenegger")
        expect(part(page, "news")).to_be_in_viewport(ratio=1)
        lines_of_surname = """label => {
            const range = new Range();
            range.selectNode(label.childNodes[2]);
            return range.getClientRects().length;
        }"""
        assert part(page, "label").evaluate(lines_of_surname) == 1
        settled(page)


def test_a_drawing_outlives_its_model_and_the_new_one_reads_it(visit, serving, mnist, tmp_path):
    path, digits = tmp_path / "digits.model", mnist[0].subset(slice(500))
    Recognizer(n_components=30).fit(digits).save(path)
    with serving([path]) as address:
        page = visit(address)
        draw(page, DIGITS["0"])
        expect(part(page, "label")).to_have_text("0")
        drawing = part(page, "pad").evaluate("pad => pad.toDataURL()")
        renamed = np.char.add("no.", digits.labels)
        Recognizer(n_components=20).fit(digits.images, renamed).save(path)
        part(page, "count").press("End")  # 30 scores, which the new model could not decode
        expect(part(page, "label")).to_have_text("no.0")
        expect(part(page, "news")).to_be_in_viewport(ratio=1)
        expect(part(page, "count")).to_have_attribute("max", "20")
        expect(part(page, "problem")).to_be_hidden()
        assert part(page, "pad").evaluate("pad => pad.toDataURL()") == drawing
        settled(page)


def test_the_page_follows_a_server_that_stops_and_comes_back(visit, serving, files, orl, png):
    with serving([files["eigen"]]) as address:
        page, port = visit(address), int(address.split(":")[1])
        upload(page, png(orl[0].images[0]))
        expect(part(page, "label")).to_have_text("s1")
        settled(page)
    expect(part(page, "problem")).to_contain_text("still running?")
    expect(part(page, "label")).to_be_hidden()
    with serving([files["eigen"]], port):
        expect(part(page, "label")).to_have_text("s1")
        expect(part(page, "problem")).to_be_hidden()
        settled(page)
    with serving([files["eigen"]], port, token="another"):
        expect(part(page, "problem")).to_contain_text("Open the new address")
        expect(part(page, "label")).to_be_hidden()
    with serving([files["fisher"]], port):
        expect(page.locator("#models")).to_have_text("fisher")
        settled(page)


def test_the_sliders_change_their_pictures(visit, host, orl, png):
    page = visit(host)
    mean = shown(page, "mixed")
    upload(page, png(orl[0].images[7]))
    expect(part(page, "label")).to_have_text("s2")
    seen = shown(page, "seen")
    assert shown(page, "rebuilt") not in (mean, seen)
    part(page, "count").press("Home")
    assert shown(page, "rebuilt") == mean
    part(page, "count").press("End")
    assert shown(page, "rebuilt") == seen == shown(page, "mixed")

    page.get_by_label("Eigenface 2").press("End")
    assert shown(page, "mixed") not in (mean, seen)
    part(page, "to-mean").click()
    assert shown(page, "mixed") == mean
    part(page, "to-image").click()
    assert shown(page, "mixed") == seen


def test_a_late_answer_does_not_come_back(visit, host):
    page, held = visit(host), []
    part(page, "rate").select_option(label="all of them")
    page.route("**/explain?*", lambda route: held.append(route))

    def next_request():
        deadline = time.monotonic() + PATIENCE / 1000
        while not held and time.monotonic() < deadline:
            page.evaluate("0")  # lets the route's handler run
        return held.pop()

    for label in ("s1", "s4", "s2"):
        sample(page, label)
    next_request().continue_()
    last = next_request()
    assert "s2" in last.request.url and part(page, "label").text_content() == ""
    last.continue_()
    expect(part(page, "label")).to_have_text("s2")

    sample(page, "s4")
    part(page, "clear").click()
    next_request().continue_()
    settled(page)
    expect(part(page, "label")).to_be_hidden()


def test_a_bad_upload_gets_a_message_and_the_next_one_works(visit, host, orl, png, markup):
    page = visit(host)
    upload(page, b"no picture", f"{markup}.png")
    expect(part(page, "problem")).to_contain_text(f"{markup}.png: unreadable image")
    page.evaluate(DROP.replace("new File([", "new File([new Uint8Array(2 ** 25), "), ["AA", "big"])
    expect(part(page, "problem")).to_have_text("big: is over 32 MB, the limit")
    upload(page, png(orl[0].images[0]))
    expect(part(page, "label")).to_have_text("s1")
    expect(part(page, "problem")).to_be_hidden()
    page.route("**/api/**", lambda route: route.abort())
    sample(page, "s2")
    expect(part(page, "problem")).to_contain_text("still running?")
    page.set_viewport_size(PHONE["viewport"])
    page.locator("footer").scroll_into_view_if_needed()
    expect(part(page, "problem")).to_be_in_viewport(ratio=1)


def test_each_model_shows_what_applies_to_it_and_labels_stay_text(visit, host, orl, png, markup):
    page = visit(host, "pcanet", viewport={"width": 320, "height": 640})
    sample(page, "1")
    expect(part(page, "label")).to_have_text("1")
    expect(part(page, "no-pictures")).to_be_visible()
    expect(page.locator("input[type=range]:visible, select:visible")).to_have_count(0)

    switch(page, "two #?%")
    page.evaluate(DROP, [base64.b64encode(png(orl[0].images[0])).decode(), "dropped.png"])
    expect(part(page, "label")).to_have_text(markup)
    expect(part(page, "uncalibrated")).to_be_visible()
    expect(part(page, "pad")).to_be_hidden()
    assert page.locator("img[src=x]").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    switch(page, "pcanet")
    expect(part(page, "label")).to_have_text("1")

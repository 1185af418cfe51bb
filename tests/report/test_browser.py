"""The HTML report in real Chromium."""

import shutil

import pytest
from helpers.sample_reports import (
    changed,
    check,
    entry,
    evaluation,
    eventful_check,
    eventful_comparison,
    hostile_reports,
    render,
    result,
)
from playwright.sync_api import sync_playwright

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = [pytest.mark.once, pytest.mark.skipif(not BROWSER, reason="needs chromium or google-chrome on PATH")]

# WCAG's contrast ratio of each piece of text, against the first background behind it.
LOWEST_CONTRAST = """() => {
  const luminance = (colour) => {
    const linear = (c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4);
    const [r, g, b] = colour.match(/[\\d.]+/g).map((c) => linear(c / 255));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (element) => {
    const colour = getComputedStyle(element).backgroundColor;
    return colour === "rgba(0, 0, 0, 0)" ? behind(element.parentElement) : colour;
  };
  const ratios = [...document.querySelectorAll("body *:not(script)")]
    .filter((element) => [...element.childNodes].some((node) => node.nodeType === Node.TEXT_NODE))
    .map((element) => luminance(getComputedStyle(element).color) / luminance(behind(element)));
  return Math.min(...ratios.map((ratio) => Math.max(ratio, 1 / ratio)));
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=BROWSER)


@pytest.fixture
def show(project, browser):
    """Opens a report. The page must fetch nothing, log nothing and open no dialog."""
    contexts, events = [], []

    def open_report(report, **options):
        render(project, report, "-o", "report.html")
        url = (project.path / "report.html").as_uri()
        contexts.append(browser.new_context(offline=True, **options))
        page = contexts[-1].new_page()
        for event in ["console", "pageerror"]:
            page.on(event, lambda message: events.append(str(message)))
        page.on("dialog", lambda dialog: (events.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda request: request.url == url or events.append(request.url))
        page.goto(url)
        return page

    yield open_report
    for context in contexts:
        context.close()
    assert events == []


def shown_rows(page):
    return page.locator(".row:not([hidden]) .name").all_inner_texts()


@pytest.mark.parametrize("size", [{"width": 1280, "height": 720}, {"width": 360, "height": 640}])
def test_the_first_screen_answers_the_question(show, size):
    page = show(eventful_check(), viewport=size)
    assert page.inner_text("h1").split("\n") == ["Does the KB still hold on mellea 0.7.0?", "No"]
    box = page.locator("#answer").bounding_box()
    assert box["y"] + box["height"] < size["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert page.locator("tbody th").all_inner_texts() == ["KB6", "KB9", "KB3", "KB1"]


def test_the_keyboard_alone_filters_and_opens_a_claim(show):
    page = show(eventful_check())
    page.keyboard.press("/")
    page.keyboard.type("TWO-arg")
    assert len(shown_rows(page)) == 2
    for key in ["ArrowDown", "ArrowDown", "Enter"]:
        page.keyboard.press(key)
    assert "openai" in page.inner_text(".row[open] .name")
    assert "It takes one." in page.inner_text(".row[open] .details")

    page.focus("#theme")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert [name.split()[:2] for name in shown_rows(page)] == [["KB6", "message"]]
    page.select_option("[name=entry]", "")
    page.select_option("[name=tag]", "error")
    assert [name.split()[:2] for name in shown_rows(page)] == [["KB9", "late"]]


def test_light_and_dark_are_both_legible_and_can_be_switched(show):
    background = "getComputedStyle(document.body).backgroundColor"
    light, dark = (show(eventful_check(), color_scheme=scheme) for scheme in ["light", "dark"])
    assert light.evaluate(LOWEST_CONTRAST) >= 4.5
    assert dark.evaluate(LOWEST_CONTRAST) >= 4.5
    assert light.evaluate(background) != dark.evaluate(background)
    light.click("#theme")
    assert light.evaluate(background) == dark.evaluate(background)


def test_a_claim_opens_on_its_probe_calls_and_diff(show):
    def evidence(prompt):
        return {"calls": [{"path": "/api/chat", "request": {"content": prompt}, "status": 200, "text": "a reply"}]}

    flipped = changed("c", "a long old text", "a long new text", probe="m.instruct()", details=evidence("Same\nnew"))
    flipped["before"]["details"] = evidence("Same\nold")
    page = show(check(entry("KB1", "regressed", flipped)))
    page.click(".row summary")
    assert page.locator(".row mark").all_inner_texts() == ["old", "new"]
    assert [line.split() for line in page.locator(".diff :is(.bad, .good)").all_inner_texts()] == [
        ["-", "│", "old"],
        ["+", "│", "new"],
    ]
    assert all(text in page.inner_text(".details") for text in ["m.instruct()", "/api/chat", "a reply"])


def test_an_interval_is_drawn_where_its_numbers_say(show):
    plot = show(eventful_check()).locator("article svg").last
    axis, point = plot.bounding_box(), plot.locator("circle").bounding_box()
    assert (point["x"] + point["width"] / 2 - axis["x"]) / axis["width"] == pytest.approx(0.6, abs=0.01)
    assert [plot.locator(".interval").get_attribute(end) for end in ["x1", "x2"]] == ["52.6%", "66.7%"]


@pytest.mark.parametrize("command", ["check", "compare", "matrix", "eval"])
def test_text_stays_text(show, command):
    page = show(hostile_reports()[command])
    page.click(".row summary")
    assert "</script></pre></details><img src=x onerror=alert(1)>" in page.inner_text(".row[open] .details")
    assert page.locator("img, [onfocus], [onerror]").count() == 0
    assert page.locator("script").count() == 1


def test_a_comparison_leads_with_breaks_and_marks_the_words_that_differ(show):
    page = show(eventful_comparison(), viewport={"width": 360, "height": 640})
    assert page.inner_text("h1").split("\n") == ["Do the programs behave the same on mellea 0.8.0?", "No"]
    headings = ["Breaks", "Differences", "Errors", "Set aside as noise", "Programs"]
    assert page.locator("h2").all_inner_texts() == headings
    assert page.locator("mark").all_inner_texts() == ["well", "closely"]
    assert page.evaluate(LOWEST_CONTRAST) >= 4.5
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.select_option("[name=tag]", "breaks")
    assert shown_rows(page) == ["stream.py"]
    page.click(".row:not([hidden]) summary")
    assert "now raises ImportError" in page.inner_text(".row[open] .details")


def test_ten_thousand_rows_are_paged_and_all_searched(show):
    page = show(evaluation(*(result(n, f"reply-{n}.", "fail" if n == 7777 else "pass") for n in range(10000))))
    assert page.inner_text("output") == "10000 of 10000, the first 500 shown"
    page.focus("#more")
    page.keyboard.press("Enter")
    assert page.evaluate("document.activeElement.firstChild.textContent") == "text=reply-500."
    page.fill("[name=words]", "reply-9999.")
    assert shown_rows(page) == ["text=reply-9999."]
    page.fill("[name=words]", "")
    page.select_option("[name=tag]", "fail")
    assert shown_rows(page) == ["text=reply-7777."]


def test_without_scripts_every_row_can_be_read(show):
    page = show(evaluation(*(result(n, f"reply-{n}") for n in range(501))), java_script_enabled=False)
    assert page.locator(".row").last.is_visible()
    assert not page.locator("#filter").is_visible()

"""The server's page and the report in one real browser, at a desktop's width and a phone's."""

import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import served_model, serving

from nmt.report.contents import Settings, gather
from nmt.report.page import render
from nmt.translation.options import SearchOptions

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
DESKTOP, PHONE = 1280, 340
SENTENCE = "The curious girls want to cut a pear next week."
LONG = "The old dog sees the cat, and my brother has eaten an apple, because the girls want to cut a pear. "

pytestmark = pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def tab():
    flags = ["--disable-gpu", "--disable-quic"]  # Playwright turns background networking off itself
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=BROWSER, args=flags) as browser,
    ):
        page = browser.new_page()
        page.hosts, page.faults = set(), []
        page.on("request", lambda request: page.hosts.add(urlsplit(request.url).hostname))
        page.on("pageerror", lambda fault: page.faults.append(fault))
        yield page


@pytest.fixture(params=[DESKTOP, PHONE])
def screen(tab, request):
    tab.set_viewport_size({"width": request.param, "height": 600})
    tab.emulate_media(color_scheme="light")
    tab.mouse.move(0, 0)
    yield tab
    assert tab.evaluate("document.documentElement.scrollWidth") == request.param
    assert tab.hosts <= {"127.0.0.1", None} and not tab.faults
    tab.evaluate("sessionStorage.clear(); history.replaceState(null, '')")


@pytest.fixture
def page(screen, server):
    screen.goto(server)
    return screen


@pytest.fixture(scope="module")
def report(tmp_path_factory, stored_model, random_model, write_run):
    folder = tmp_path_factory.mktemp("report")
    pairs = [
        (SENTENCE, "Die Mädchen wollen eine Birne schneiden."),
        (LONG * 2, "</script><script>a.b</script>"),
    ]
    local = random_model("luong", "general", "local_p")
    runs = [
        write_run(folder / name, model, pairs)
        for name, model in (("local", local), ("trained", stored_model))
    ]
    settings = Settings(search=SearchOptions(beam=1, max_length=20))
    (folder / "report.html").write_text(render(*gather(runs, settings), settings, "Report"), "utf-8")
    return (folder / "report.html").as_uri()


def translate(page, text):
    page.fill("[name=q]", text)
    page.keyboard.press("Enter")
    wait_for_answer(page)


def wait_for_answer(page):
    expect(page.locator("#cards")).to_have_attribute("aria-busy", "false")


def numbers(cells, name):
    return cells.evaluate_all("(all, name) => all.map(one => Number(one.style.getPropertyValue(name)))", name)


def assert_lit(sample, output, word):
    """The source words that can be seen glow as that row of that map says."""
    weights = numbers(sample.locator(f"figure[data-of='{output}'] tbody tr").nth(word).locator("td"), "--w")
    lit = numbers(sample.locator(".source .word:visible"), "--lit")
    assert lit == pytest.approx([weight / max(weights) for weight in weights])
    assert (
        sample.locator(f"[data-output='{output}'] .word").nth(word).get_attribute("class") == "word pointed"
    )


def assert_legible(page):
    """No label is under 10 pixels. A desktop shows every map whole; a phone says where one scrolls."""
    maps = page.locator(".frame:visible").evaluate_all(
        """async frames => {
          await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
          return frames.map(frame => [
            frame.scrollWidth > frame.clientWidth + 1,
            getComputedStyle(frame.nextElementSibling, "::before").content.includes("Scroll"),
            parseFloat(getComputedStyle(frame.querySelector("th")).fontSize)]);
        }"""
    )
    assert any(scrolls for scrolls, _, _ in maps) == (page.viewport_size["width"] == PHONE)
    assert maps and all(scrolls == says_so and size >= 10 for scrolls, says_so, size in maps)


def assert_has_a_dark_theme(page):
    def brightness():
        return page.evaluate(
            """['backgroundColor', 'color'].map(
              name => Number(getComputedStyle(document.body)[name].match(/\\d+/)[0]))"""
        )

    paper, ink = brightness()
    page.emulate_media(color_scheme="dark")
    dark_paper, dark_ink = brightness()
    assert min(paper, dark_ink) > 200 and max(ink, dark_paper) < 50


def test_a_choice_holds_and_the_keyboard_reaches_every_word(page):
    assert "local_p_word English to German" in page.locator(".legend").inner_text()
    assert page.get_by_placeholder("A sentence in English or Chinese").count() == 1
    assert_has_a_dark_theme(page)
    translate(page, SENTENCE)
    cards = page.locator(".card")
    assert cards.locator("h2").all_inner_texts() == ["run", "bahdanau_gru", "local_p_word"]
    tops = {card.bounding_box()["y"] for card in cards.all()}
    assert len(tops) == (1 if page.viewport_size["width"] == DESKTOP else 3)
    assert [bool(card.locator(".heat i").count()) for card in cards.all()] == [False, False, True]

    card = cards.first
    caption = card.locator("figcaption:visible")
    for key in ("Tab", "Tab", "Tab"):  # past the language and the button
        page.keyboard.press(key)
    assert_lit(card, 0, 0)
    for key in ("ArrowRight", "ArrowRight", "ArrowDown", "ArrowLeft"):
        page.keyboard.press(key)
    assert_lit(card, 1, 1)
    assert caption.inner_text() == "Translation 2 of 3"
    page.keyboard.press("Tab")
    assert_lit(cards.nth(1), 0, 0)

    card.locator("[data-output='0'] .word").nth(3).click()
    for crossed in ("[data-output='2'] .word", "figure:visible tbody tr"):
        card.locator(crossed).first.hover()
        assert_lit(card, 0, 3)
    card.locator("[data-output='1'] .label").click()  # a translation, and no word of it
    card.locator("[data-output='2'] .word").first.hover()
    assert caption.inner_text() == "Translation 2 of 3" and not card.locator(".pointed").count()
    card.locator("figure:visible tbody tr").nth(2).hover()
    assert_lit(card, 1, 2)


def test_every_kind_of_text_is_shown_truly_and_legibly(page):
    translate(page, "猫在睡觉，狗在叫。")
    assert page.locator("h2").all_inner_texts() == ["<i>zh"]
    assert page.locator(".source p:visible").inner_text() == "猫在睡觉，狗在叫。"

    page.select_option("[name=source]", "en")
    translate(page, "Собака спит.\n猫在睡觉。")
    first = page.locator(".card").first
    assert first.get_by_text("This model cannot read this text").count() == 2
    assert not first.locator(".output, .heat").count()

    lines = ["The dog <img src=x onerror=alert(1)> &amp; {{ 7 * 7 }}", "The cat sleeps. Собака спит."]
    translate(page, "\n\n".join(lines))
    assert first.locator(".source p:visible").all_inner_texts() == lines and not page.locator("img").count()
    assert "cannot read a sentence's script" in first.locator(".sample").last.inner_text()

    translate(page, "Der alte Hund schläft im Garten.")
    assert page.get_by_text("This looks like German").count() == 1

    translate(page, "The dog sleeps. The cat sleeps.")
    windows = page.locator(".card:last-child figure:visible tbody tr").evaluate_all(
        "rows => rows.map(row => ['.first', '.last'].map(edge => row.querySelector(edge).cellIndex))"
    )
    assert {(start <= 4, end <= 4) for start, end in windows} == {(True, True), (False, False)}

    translate(page, LONG * 2)
    assert_legible(page)


def test_reload_and_back_keep_the_text_and_an_error_keeps_the_result(page):
    field, source = page.locator("[name=q]"), page.locator(".source p:visible").first
    translate(page, "The dog sleeps.")
    translate(page, "The cat sleeps.")
    field.fill("Not yet sent")
    page.reload()
    expect(source).to_have_text("The cat sleeps.")
    assert field.input_value() == "Not yet sent"
    page.go_back()
    expect(source).to_have_text("The dog sleeps.")
    assert field.input_value() == "The dog sleeps." and "dog" not in page.url

    translate(page, "dog " * 101)
    assert "takes 400 characters" in page.get_by_role("alert").inner_text()
    assert source.inner_text() == "The dog sleeps."


def test_a_server_that_stops_gains_a_key_or_freezes(screen, random_model):
    page, alert = screen, screen.get_by_role("alert")
    model = served_model("plain", random_model("luong", "none"), max_length=6)
    with serving(model) as url:
        page.goto(url)
    assert page.locator("[name=api_key]").is_hidden()
    translate(page, "The dog sleeps.")
    assert "does not answer" in alert.inner_text()

    with serving(model, api_key="secret", port=urlsplit(url).port):
        translate(page, "The dog sleeps.")
        assert "needs its API key" in alert.inner_text()
        page.keyboard.type("secret\n")
        expect(page.locator(".output").first).to_be_visible()
        assert not alert.inner_text() and not page.locator(".heat").count()

    page.route(url, lambda route: None)  # never answered
    page.evaluate("() => { window.timers = []; window.setTimeout = (fire) => timers.push(fire); }")
    page.click("button")
    page.evaluate("timers[0]()")
    assert "Still waiting" in page.get_by_role("status").inner_text()
    page.evaluate("timers[1]()")
    wait_for_answer(page)
    assert "does not answer" in alert.inner_text() and page.locator(".output").count()
    page.unroute(url)


def test_in_the_report_any_row_or_word_lights_its_source(screen, report):
    screen.goto(report)
    assert_legible(screen)
    assert_has_a_dark_theme(screen)
    sample = screen.locator(".sample").first
    for system in (0, 1):
        sample.locator(f"figure[data-of='{system}'] tbody th").nth(1).hover()
        assert_lit(sample, system, 1)
        sample.locator(f"[data-output='{system}'] .word").first.hover()
        assert_lit(sample, system, 0)
    screen.mouse.move(0, 0)
    assert not any(numbers(sample.locator(".source .word"), "--lit"))

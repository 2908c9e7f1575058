"""The server's page, in a real browser."""

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import BROWSER

pytestmark = pytest.mark.skipif(not BROWSER, reason="no Chromium")
expect.set_options(timeout=60_000)


@pytest.fixture
def page(server):
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=BROWSER) as browser:
        page, fetched, faults = browser.new_page(), [], []
        page.on("request", lambda request: fetched.append(request.url))
        page.on("pageerror", faults.append)
        page.goto(server.url)
        yield page
        assert set(fetched) == {server.url} and not faults


def translate(page, text):
    page.fill("[name=q]", text)
    page.keyboard.press("Enter")
    expect(page.locator("#cards")).to_have_attribute("aria-busy", "false")


def numbers(cells, name):
    return cells.evaluate_all(
        "(cells, name) => cells.map(cell => Number(cell.style.getPropertyValue(name)))", name
    )


def test_models_stand_side_by_side_and_a_word_lights_up_its_sources(page):
    translate(page, "The curious girls want to cut a pear next week.")
    cards = page.locator(".sample")
    assert cards.locator("h2").all_inner_texts() == ["run", "bahdanau_gru", "local_p_word"]
    assert len({card.bounding_box()["y"] for card in cards.all()}) == 1
    assert [bool(card.locator(".heat i, .heat .first").count()) for card in cards.all()] == [
        False,
        False,
        True,
    ]

    def assert_lit(rank, word):
        expect(cards.first.locator("figure:visible")).to_have_attribute("data-of", str(rank))
        weights = numbers(cards.first.locator("figure:visible tbody tr").nth(word).locator("td"), "--w")
        lit = numbers(cards.first.locator(".source .word:visible"), "--lit")
        assert lit == pytest.approx([weight / max(weights) for weight in weights])

    for _ in range(4):  # past the language and the button
        page.keyboard.press("Tab")
    assert_lit(0, 1)
    cards.first.locator("[data-output='2'] .word").nth(3).hover()
    assert_lit(2, 3)


def test_chinese_markup_and_errors_on_a_narrow_screen(page):
    page.set_viewport_size({"width": 320, "height": 600})
    translate(page, "猫在睡觉，狗在叫。" * 4)
    assert page.locator("h2").all_inner_texts() == ["<i>zh"]
    assert page.locator(".source p:visible").inner_text() == "猫在睡觉，狗在叫。" * 4
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    text = "The dog <img src=x onerror=alert(1)> &amp; {{ 7 * 7 }}"
    translate(page, text)
    assert page.locator(".source p:visible").first.inner_text() == text and not page.locator("img").count()

    translate(page, "dog " * 200)
    assert "400 characters" in page.get_by_role("alert").inner_text() and not page.locator(".sample").count()
    page.route("**", lambda route: route.abort())
    translate(page, "dog")
    assert "does not answer" in page.get_by_role("alert").inner_text()

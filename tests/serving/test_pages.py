"""The server's page and the report in one real browser, at a desktop's width and a phone's."""

import shutil
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright
from servers import served_model, serving

from nmt.config.loading import with_values
from nmt.report.contents import Settings, gather
from nmt.report.page import render
from nmt.translation.options import SearchOptions

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
DESKTOP, PHONE = 1280, 340
SENTENCE = "The curious girls want to cut a pear next week."
SPACED = "The\u00a0dog\tsees\u3000the  cat."
LONG = "The old dog sees the cat, and my brother has eaten an apple, because the girls want to cut a pear. "

pytestmark = pytest.mark.skipif(not BROWSER, reason="Chromium is not installed")
on_a_desktop = pytest.mark.parametrize("screen", [DESKTOP], indirect=True)  # where the width cannot matter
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
        (SPACED, SPACED),
    ]
    local = random_model("luong", "general", "local_p")
    runs = [
        write_run(folder / name, model, pairs)
        for name, model in (("local", local), ("trained", stored_model))
    ]
    settings = Settings(search=SearchOptions(beam=1, max_length=20))
    (folder / "report.html").write_text(render(*gather(runs, settings), settings, "Report"), "utf-8")
    return (folder / "report.html").as_uri()


@pytest.fixture(scope="module")
def comparison(tmp_path_factory, random_model, write_run):
    """A report with every column: two systems of two seeds, four metrics, and six ranges of length."""
    folder, model = tmp_path_factory.mktemp("comparison"), random_model("luong", "none")
    pairs = [("dog " * length, "Der Hund") for length in range(1, 31)]
    runs = {"luong_general+dropout=0.1": [], "luong_general+dropout=0.3": []}
    for name, paths in runs.items():
        for seed in (7, 8):
            seeded = replace(model, config=with_values(model.config, {"training.seed": seed}))
            how = {"engine": "reference", "precision": "bfloat16"}
            paths.append(write_run(folder / f"{name}{seed}", seeded, pairs, **how))
    settings = Settings(search=SearchOptions(beam=1, max_length=2), ter=True, samples=1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("nmt.evaluation.comparison.RESAMPLES", 10)
        (folder / "report.html").write_text(render(*gather(runs, settings), settings, "Seeds"), "utf-8")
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


def assert_labels_stay_in_sight(sample):
    """With a map's last cell on the screen, nothing hides the labels of its row and its column."""
    hidden = sample.locator("figure:visible .frame").last.evaluate(
        """async frame => {
          const row = frame.querySelector("tbody tr:last-child");
          const labels = [row.firstElementChild, frame.querySelector("thead th:last-child")];
          const hidden = [];
          document.body.style.paddingBottom = "100vh";
          for (const block of ["end", "center"]) {
            row.lastElementChild.scrollIntoView({ block, inline: "end" });
            await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
            for (const label of labels) {
              const { x, y, width, height } = label.firstElementChild.getBoundingClientRect();
              const onTop = document.elementFromPoint(x + width / 2, y + height / 2);
              if (!label.contains(onTop)) hidden.push(label.outerHTML);
            }
          }
          return hidden;
        }"""
    )
    assert not hidden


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


@on_a_desktop
def test_every_kind_of_space_is_shown_as_it_was_pasted(page, report):
    translate(page, SPACED)
    assert page.locator(".source p:visible").all_inner_texts() == [SPACED] * 3
    assert all("\t" in text for text in page.locator(".output p").all_inner_texts())
    page.goto(report)
    for row in (".source", ".reference"):
        assert SPACED in page.locator(f"{row} p:visible").all_inner_texts()


@on_a_desktop
def test_escape_lets_go_wherever_the_focus_is(page):
    translate(page, SENTENCE)
    card = page.locator(".card").first
    row, word = card.locator("figure:visible tbody tr").nth(2), card.locator(".output .word").nth(2)
    for clicks in ([row], [word], [word, page.locator("h1")], [row, page.locator("[name=q]")]):
        for part in clicks:
            part.click()
        assert_lit(card, 0, 2)
        page.keyboard.press("Escape")
        assert not card.locator(".pointed").count()
        card.locator("[data-output='1'] .word").first.hover()
        assert_lit(card, 1, 0)


@on_a_desktop
def test_the_mouse_still_points_after_the_keyboard(page):
    translate(page, SENTENCE)
    card = page.locator(".card").first
    page.focus("button")
    for key, focused in (("Tab", 0), ("ArrowRight", 1)):
        page.keyboard.press(key)
        card.locator("figure:visible tbody tr").nth(3).hover()
        assert_lit(card, 0, 3)
        card.locator("[data-output='1'] .word").nth(2).hover()
        assert_lit(card, 1, 2)
        page.mouse.move(0, 0)
        assert_lit(card, 0, focused)
    page.keyboard.press("Tab")
    assert not card.locator(".pointed").count()


@on_a_desktop
def test_no_translation_is_listed_twice(page):
    translate(page, SENTENCE)  # the second model spells one translation in two ways
    for card in page.locator(".card").all():
        texts = card.locator(".output p").all_inner_texts()
        assert len(texts) == len(set(texts)) == 3


@on_a_desktop
def test_an_error_marks_the_last_result_as_old_and_does_not_outlive_a_reload(page):
    alert, cards, mark = (
        page.get_by_role("alert"),
        page.locator("#cards"),
        page.get_by_text("an earlier request"),
    )
    translate(page, " ")
    assert "type a sentence" in alert.inner_text() and mark.is_hidden()
    page.reload()
    wait_for_answer(page)
    assert not alert.inner_text()

    translate(page, "The dog sleeps.")
    translate(page, "dog " * 101)
    assert mark.is_visible() and cards.evaluate("cards => getComputedStyle(cards).opacity") != "1"
    translate(page, "The cat sleeps.")
    assert mark.is_hidden() and cards.evaluate("cards => getComputedStyle(cards).opacity") == "1"

    translate(page, "dog " * 101)
    page.fill("[name=q]", "Shorter")
    page.reload()
    wait_for_answer(page)
    assert not alert.inner_text() and mark.is_hidden() and page.input_value("[name=q]") == "Shorter"
    assert page.locator(".source p:visible").first.inner_text() == "The cat sleeps."


def test_the_labels_of_a_long_text_stay_in_sight(page, report):
    translate(page, "The old dog sees the cat, and my brother has eaten an apple. " * 5)
    card = page.locator(".card").last
    assert_labels_stay_in_sight(card)
    expect(card.locator("h2")).to_be_in_viewport(timeout=1000)
    page.goto(report)
    page.set_viewport_size(page.viewport_size | {"height": 200})  # its maps are short
    assert_labels_stay_in_sight(page.locator(".sample", has_text="my brother has eaten"))


@on_a_desktop
def test_each_curve_names_its_seed(screen, comparison):
    screen.goto(comparison)
    names = [f"luong_general+dropout={rate}, seed {seed}" for rate in (0.1, 0.3) for seed in (7, 8)]
    keys, lines = screen.locator(".legend li"), screen.locator(".chart").first.locator(".line")
    assert keys.all_inner_texts() == lines.locator("> title").all_text_contents() == names
    looks = "all => all.map(getComputedStyle).map(style => style.stroke + style.strokeDasharray)"
    drawn = lines.locator("polyline").evaluate_all(looks)
    assert keys.locator("polyline").evaluate_all(looks) == drawn and len(set(drawn)) == 4
    assert lines.locator("text").all_text_contents() == ["7", "8"] * 2  # a lone point has no dashes
    keys.nth(1).hover()
    assert lines.locator(":scope:not(.faded) > title").all_text_contents() == [names[1]]
    screen.locator(".scores tr[data-system='1']").hover()
    assert lines.locator(":scope:not(.faded) > title").all_text_contents() == names[2:]


@on_a_desktop
def test_no_table_overflows_at_any_width(screen, comparison):
    screen.goto(comparison)
    for width in (PHONE, 600, 901, 1201, DESKTOP):
        screen.set_viewport_size({"width": width, "height": 600})
        spilling = screen.locator("html, .scroll, .scroll td").evaluate_all(
            "all => all.filter(box => box.scrollWidth > box.clientWidth).map(box => box.textContent)"
        )
        assert not spilling
        if width == PHONE:  # there is no row of headings, so each figure has its own
            label = "cell => getComputedStyle(cell, '::before').content"
            assert screen.locator("td.bleu").first.evaluate(label) == '"BLEU ↑"'

import shutil
import time

import pytest
from playwright.sync_api import expect, sync_playwright

MARKUP = '<img src=x onerror="window.ran=1"><script>window.ran=1</script> <b>grеat</b> film'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def server(start_server):
    """The playground ignores --seed, and under some secrets `rpd` would change the clean answer."""
    return start_server()


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        expect.set_options(timeout=30_000)
        yield context.new_page()


def test_one_click_attacks_and_nothing_comes_from_elsewhere(page, server):
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.goto(server.url)
    page.click("#attack")
    expect(page.locator("#bare")).to_have_text("negative")
    expect(page.locator("#attack-note")).to_contain_text("changed its answer from positive")
    assert page.locator("#attacked mark").count() and page.locator("#variants tr").count()
    expect(page.locator("#defended")).to_have_text("positive")
    expect(page.locator("#defended")).to_contain_class("good")
    expect(page.locator("#bare")).to_contain_class("bad")
    expect(page.locator("#legend")).to_be_visible()
    assert all(url.startswith(server.url) for url in requests) and not complaints


def test_a_key_is_asked_for_and_markup_shows_as_text(page, start_server):
    server = start_server("--method", "repair", "--guard", "positive", RPDMW_API_KEY="sesame")
    page.goto(server.url)
    page.fill("#text", MARKUP)
    page.click("#classify")
    expect(page.locator("#key")).to_be_focused()
    page.keyboard.type("wröng\n")
    expect(page.locator("#status")).to_contain_text("not accepted")
    page.keyboard.type("sesame\n")
    expect(page.locator("#variants")).to_contain_text('<img src=x onerror="window.ran=1"><script>')
    expect(page.locator("#attack-card")).to_be_hidden()
    expect(page.locator("#repairs")).to_contain_text("great")
    expect(page.locator("#repairs abbr")).to_have_attribute("title", "U+0435")
    expect(page.locator("#defended")).to_have_text("flagged")
    expect(page.locator("#flags")).to_contain_text("flagged")

    page.click("#attack")  # the bare model is fooled already, so its answer is no truth
    expect(page.locator("#attack-note")).to_contain_text("already differ")
    assert page.locator("#bare.bad, #defended.bad").count() == 0
    page.fill("#text", MARKUP.replace("grеat", "great"))
    expect(page.locator("#result")).to_be_hidden()
    page.click("#attack")
    expect(page.locator("#attacked")).to_contain_text("<img")
    assert page.locator("main img, main script, .text b").count() == 0
    assert page.evaluate("window.ran") is None


def test_a_change_is_marked_by_its_position(page, server):
    page.goto(server.url)
    change = {"start": 14, "end": 17, "before": "too", "after": "to"}
    shown = "changes => element('p', marked('😀 to see, and too long', changes)).innerHTML"
    assert page.evaluate(shown, [change]) == '😀 to see, and <mark title="was: too">to</mark> long'


def test_failures_are_named_in_plain_words_under_a_proxys_prefix(page, server):
    html = server.call("/").data
    page.route("**/tools/rpdmw", lambda route: route.fulfill(body=html, content_type="text/html"))
    page.clock.install()
    page.goto(f"{server.url}/tools/rpdmw")
    page.route("**/tools/rpdmw/health", lambda route: None)
    for proxy, words in [
        (lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"), "status 502"),
        (lambda route: route.abort(), "Cannot reach the server"),
        (lambda route: None, "not responding"),
    ]:
        page.route("**/tools/rpdmw/playground", proxy)
        page.click("#classify")
        if words == "not responding":
            page.clock.run_for(15_000)
        expect(page.locator("#status")).to_contain_text(words)
    page.fill("#text", "a" * 30_002)
    page.click("#classify")
    expect(page.locator("#status")).to_have_text("Shorten the text by 2 characters.")


def test_cancelling_from_the_keyboard_drops_the_attack(page, server, remote):
    page.goto(server.url)
    page.fill("#text", "A great film to hold on to.")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert remote.holding.wait(30)
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#status")).to_have_text("Cancelled.")
    expect(page.locator("#attack")).to_be_focused()
    while b'path="/playground",status="499"' not in server.call("/metrics").data:
        time.sleep(0.02)
    remote.release.set()
    assert server.call("/playground", {"text": "fine"}).status == 200
    assert sum("film" in text for texts, _ in remote.seen for text in texts) == 1


def test_another_sites_page_cannot_use_the_server(page, server, remote):
    page.goto(remote.url.replace("127.0.0.1", "localhost"))
    outcomes = page.evaluate(
        """url => Promise.allSettled([
            fetch(url, {method: "POST", body: '{"texts": ["a"]}', mode: "no-cors"}),
            fetch(url, {method: "POST", body: '{"texts": ["a"]}',
                        headers: {"Content-Type": "application/json"}}),
        ]).then(all => all.map(outcome => outcome.status))""",
        server.url + "/predict",
    )
    assert (outcomes, remote.seen) == (["fulfilled", "rejected"], [])
    assert 'path="/predict",status="403"' in server.call("/metrics").data.decode()

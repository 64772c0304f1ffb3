import shutil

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


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        expect.set_options(timeout=10_000)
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
    assert page.inner_text("#defended") in ("negative", "positive")
    assert (requests, complaints) == ([server.url + "/", server.url + "/playground"], [])


def test_markup_shows_as_text(page, start_server):
    server = start_server("--method", "repair", RPDMW_API_KEY="sesame")
    page.goto(server.url)
    page.fill("#text", MARKUP)
    page.click("#classify")
    page.fill("#key", "sesame")
    page.click("#classify")
    expect(page.locator("#variants")).to_contain_text('<img src=x onerror="window.ran=1"><script>')
    expect(page.locator("#repairs")).to_contain_text("grеat → great")
    page.click("#attack")
    expect(page.locator("#attacked")).to_contain_text("<img")
    assert page.locator("main img, main script, main b").count() == 0
    assert page.evaluate("window.ran") is None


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

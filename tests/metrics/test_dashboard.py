import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Opens a server's page. It must raise no error, and ask nothing of any other address."""
    faults, pages = [], []

    def visit(server, **options):
        page = browser.new_page(**options)
        pages.append(page)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith(server.url) or faults.append(request.url))
        page.goto(server.url)
        expect(page.locator("#connection")).to_have_text("Live")
        return page

    yield visit
    for page in pages:
        page.close()
    assert not faults


def figure(page, key):
    return page.locator(f"[data-figure={key}]")


def plotted(page):
    return page.evaluate("document.getElementById('timeline').data?.map((trace) => trace.y) ?? []")


def test_from_the_empty_state_to_a_lost_connection(serve, visit, eventually):
    server = serve("--alert", "latency p99 > 50 over 1h")
    page = visit(server)
    expect(page.locator("#empty")).to_contain_text(f"/dev/udp/127.0.0.1/{server.statsd_port}")
    expect(page.locator("#alerts .badge")).to_have_text("no data")

    server.send("latency:10:20:30:40:50:60:70:80:90:100|ms|#route:/a\nbroken\nx:nan|ms")
    expect(figure(page, "p999")).to_have_text("p99.9exact99.91")
    expect(page.locator("#empty")).to_be_hidden()
    expect(page.locator("#firing")).to_have_text("1 firing")
    expect(page.locator("#intake .bad")).to_have_text(["Malformed1", "NaN or infinite1"])
    lines = eventually(lambda: (lines := plotted(page)) and any(lines[0]) and lines)
    assert len(lines) == 4
    assert lines[0].count(None) >= 58
    assert 0 not in lines[0]

    page.get_by_role("button", name="24 h").click()
    expect(page.locator("#timeline-title")).to_contain_text("each hour")
    assert len(plotted(page)[0]) == 25
    with page.expect_download() as download:
        page.get_by_role("link", name="Export CSV").click()
    assert download.value.path().read_text().count("\nlatency,") == 25

    server.stop()
    expect(page.locator("#offline")).to_contain_text("connection to the server is lost")
    expect(page.locator("#connection")).to_have_text("Disconnected")


def test_each_kind_says_how_exact_it_is_and_names_stay_text(serve, visit):
    server, markup = serve(), "<img src=x onerror=alert(1)>"
    # The bound depends on how the values fall into seconds, but some second gets more than the cap.
    for n in range(1, 11):
        server.send("crowd:" + ":".join(map(str, range(n, 60_000, 10))) + "|d")
    server.send(
        f"hits:3|c|@0.1\nlevel:-7|g\n{markup}:1|ms|#{markup}:{markup}\n{markup}\nhuge:1.7e308:-1.7e308|d"
    )
    page = visit(server)
    for word, key, text in (
        ("CROWD", "p50", re.compile(r"^p50±0\.0\d+%(29,99|30,00)\d$")),
        ("counter", "total", "Total eversampled30"),
        ("lev", "value", "Valueexact-7"),
        ("huge", "max", "Maxexact1.7E308"),
        ("onerror", "count", "Countexact1"),
    ):
        page.get_by_label("Filter series").fill(word)
        page.locator("#series button").click()
        expect(figure(page, key)).to_have_text(text)
    expect(page.locator("#name")).to_have_text(markup)
    expect(page.locator("#labels")).to_have_text(f"{markup}={markup}")
    expect(page.locator("#rejections code")).to_have_text(markup)
    expect(page.locator("main img")).to_have_count(0)
    page.get_by_label("Filter series").fill("nothing")
    expect(page.locator("#series-note")).to_have_text("No series matches.")


def test_the_demo_is_labelled_and_fits_a_phone_in_the_dark(serve, visit):
    server = serve("--demo")
    page = visit(server, viewport={"width": 360, "height": 740}, color_scheme="dark")
    expect(page.locator("#demo")).to_be_visible()
    expect(page.locator("#histogram .point")).to_have_count(48)
    assert all(row["name"].startswith("demo.") for row in server.json("/api/summary"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")

    server.stop()
    expect(page.locator("#offline")).to_be_visible()
    serve(port=server.port)
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("#empty")).to_be_visible()

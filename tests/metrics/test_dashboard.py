import contextlib
import csv
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
expect.set_options(timeout=120_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        # Emulating a graphics card would take more time than the page does.
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])


@pytest.fixture(scope="module")
def usual_page(browser):
    """Tests take turns with one page, whose process need not be started and warmed up again."""
    return browser.new_page()


@pytest.fixture
def visit(browser, usual_page):
    """Opens a server's page. It must raise no error, and ask nothing of any other address."""
    faults = []
    with contextlib.ExitStack() as stack:

        def visit(server, link="", size=(1280, 720), **options):
            page = stack.enter_context(browser.new_page(**options)) if options else usual_page
            page.set_default_timeout(120_000)
            page.set_viewport_size({"width": size[0], "height": size[1]})
            stack.callback(page.unroute_all)
            stack.callback(page.goto, "about:blank")
            for event, note in {
                "pageerror": lambda error: faults.append(error),
                "console": lambda message: "Content Security" in message.text and faults.append(message.text),
                "request": lambda request: request.url.startswith(server.url) or faults.append(request.url),
            }.items():
                page.on(event, note)
                stack.callback(page.remove_listener, event, note)
            page.goto(f"{server.url}/{link}")
            expect(page.locator("#connection")).to_have_text("Live")
            return page

        yield visit
    assert not faults


def figure(page, key):
    return page.locator(f"[data-figure={key}]")


def plotted(page, name):
    return page.evaluate("(name) => timeline.data?.find((trace) => trace.name === name)?.y ?? []", name)


def rows(page):
    return page.locator("#rows th")


def follow(page, link):
    """Go to an address without loading the chart library again."""
    page.evaluate("(link) => (history.pushState(null, '', link), dispatchEvent(new Event('popstate')))", link)


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return list(csv.DictReader(download.value.path().read_text().splitlines()))


def plant_incident(server):
    """One host is slow on one route for four seconds, three minutes ago."""
    traffic = "\n".join(f"t:10:{20 + n}|ms|#route:/{n},host:{host}" for n in range(3) for host in "ab")
    server.wait(5, traffic)
    server.wait(4, f"{traffic}\nt:987:987|ms|#route:/1,host:b\ndepth:90|g\ndepth:3|g")
    server.wait(180)


def test_an_incident_from_the_whole_service_to_one_host_and_back(clocked, visit, eventually, tmp_path):
    settings = {"rules": ["t by (route) p99 > 300 over 5m"], "db": tmp_path / "metrics.db"}
    plant_incident(server := clocked(**settings))
    page = visit(server)
    expect(figure(page, "count")).to_have_text("Countexact116")
    expect(figure(page, "rate")).to_contain_text("0.61376")
    expect(rows(page)).to_have_text(["/1", "/2", "/0"])
    eventually(lambda: 987 in plotted(page, "p99"))
    expect(page.locator("#heat .hm image")).to_be_visible()

    page.get_by_label("Share at or under").fill("1,500")
    page.keyboard.press("Enter")
    expect(page.locator("#measures-fault")).to_contain_text("write 1500")
    page.get_by_label("Share at or under").fill("20")
    page.keyboard.press("Enter")
    expect(figure(page, "under20")).to_have_text("≤ 20exact62.068%")
    page.get_by_role("link", name="Max").click()
    page.locator("[aria-sort=descending]", has_text="Max").click()
    expect(rows(page)).to_have_text(["/0", "/2", "/1"])
    assert [row["max"] for row in downloaded(page, "Export the table as CSV")] == ["20.0", "22.0", "987.0"]

    page.locator("#firing a").click()
    expect(page.locator("#path")).to_contain_text("route=/1")
    expect(rows(page)).to_have_text(["b", "a"])
    eventually(lambda: 987 in plotted(page, "p99"))
    chart = page.locator("#timeline .nsewdrag").bounding_box()
    page.mouse.move(chart["x"] + 0.3 * chart["width"], chart["y"] + 50)
    page.mouse.down()
    page.mouse.move(chart["x"] + 0.5 * chart["width"], chart["y"] + 50, steps=3)
    page.mouse.up()
    expect(page.locator("#timeline-title")).to_contain_text("each 1 s")
    eventually(lambda: plotted(page, "p99").count(987) == 4)
    assert [row["max"] for row in downloaded(page, "Export the charts as CSV")].count("987.0") == 4
    zoomed = page.url.partition("?")[2]
    for _ in range(2):
        page.go_back()
    expect(rows(page)).to_have_text(["/0", "/2", "/1"])

    page.get_by_role("link", name="depth").click()
    eventually(lambda: 90 in plotted(page, "Highest setting"))
    server.stop()
    expect(page.locator("#connection")).to_have_text("Disconnected")
    server = clocked(port=server.port, **settings)
    expect(page.locator("#connection")).to_have_text("Live")
    follow(page, f"?{zoomed}")
    expect(figure(page, "count")).to_have_text("Countexact44")


def test_keyboard_focus_stays_put_and_many_series_cost_little(clocked, visit):
    server = clocked(rules=["t by (route) max > 100000"])
    server.feed("\n".join(f"t:{n}|ms|#route:/{n // 10},host:{n % 10}" for n in range(1500)))
    page, replies = visit(server, "?name=t&by=route&window=60"), []
    page.get_by_role("link", name="/148").focus()
    page.on("response", note := lambda reply: replies.append(reply))
    server.feed("t:5000|ms|#route:/new\nt:4000|ms|#route:/140")
    expect(rows(page).first).to_have_text("/new")
    expect(page.get_by_role("link", name="/148")).to_be_focused()
    page.remove_listener("response", note)
    assert 1000 < sum({reply.url: len(reply.body()) for reply in [*replies]}.values()) < 100_000
    assert page.evaluate("document.body.scrollHeight") < 1600
    page.keyboard.press("Enter")
    expect(figure(page, "count")).to_have_text("Countexact10")
    page.get_by_role("button", name="Zoom in").press("Enter")
    expect(page).to_have_url(re.compile("start="))


def test_from_the_empty_page_each_kind_says_how_exact_it_is_and_names_stay_text(clocked, visit):
    server, markup = clocked(), "<img src=x onerror=alert(1)>"
    page = visit(server, "?window=60")
    expect(page.locator("#empty")).to_contain_text(f"/dev/udp/127.0.0.1/{server.statsd_port}")
    server.feed("crowd:" + ":".join(map(str, range(1, 60_000))) + "|d\nhits:3|c|@0.1\nlevel:-7|g")
    server.feed(f"{markup}:1|ms|#{markup}:{markup}\n{markup}\nhuge:1.7e308:-1.7e308|d")
    for word, key, text in (
        ("crowd", "p50", re.compile(r"^p50±0\.0\d+%(29,99|30,00)\d$")),
        ("hits", "total", "Total eversampled30"),
        ("level", "value", "Valueexact-7"),
        ("huge", "max", "Maxexact1.7E308"),
        ("onerror", "count", "Countexact1"),
    ):
        page.locator("#metrics a", has_text=word).click()
        expect(figure(page, key)).to_have_text(text)
    for place in ("#name", "#by a", "#rows th", "#rejections code"):
        expect(page.locator(place)).to_have_text(markup)
    expect(page.locator("main img")).to_have_count(0)
    expect(page.locator("#empty")).to_be_hidden()


def test_the_demo_is_labelled_and_fits_a_phone_in_the_dark(clocked, visit):
    server = clocked(demo=True)
    page = visit(server, size=(360, 740), color_scheme="dark", has_touch=True)
    expect(page.locator("#demo")).to_be_visible()
    expect(rows(page).first).to_have_text("/search")
    assert all(row["name"].startswith("demo.") for row in server.json("/api/metrics"))
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    expect(page.locator("body")).to_have_css("background-color", "rgb(15, 18, 24)")
    page.locator("#timeline .nsewdrag").tap()
    expect(page).to_have_url(re.compile("start="))


def settled(page):
    expect(page.locator("#metric")).to_have_attribute("aria-busy", "false")


def test_the_charts_and_exports_are_always_those_of_the_heading(clocked, visit, eventually):
    server = clocked()
    server.wait(2, "t:5303|ms|#route:/a,host:x")
    server.wait(300)
    server.wait(1, "t:1808|ms|#route:/a,host:x\nt:7|ms|#route:/b=,host:x\nt:8|ms|#route:/b=,host:y")
    page = visit(server, "?name=t&window=300")
    for p, under in (("99.5", "0.3"), ("", "")):
        page.get_by_label("Another percentile").fill(p)
        page.get_by_label("Share at or under").fill(under)
        page.keyboard.press("Enter")
        eventually(lambda p=p: bool(plotted(page, "p99.5")) == bool(p))
    # The step that holds the window's start also holds the 5303 from just before it.
    expect(figure(page, "max")).to_have_text("Maxexact1,808")
    assert max(filter(None, plotted(page, "Max"))) == 1808
    assert sum(int(row["count"]) for row in downloaded(page, "Export the charts as CSV")) == 3

    page.locator("#rows tr", has_text="/b=").locator("td").first.click()
    expect(page.locator("#path a").last).to_have_text("route=/b=")
    eventually(lambda: max(filter(None, plotted(page, "Max"))) == 8)
    assert {row["labels"] for row in downloaded(page, "Export the charts as CSV")} == {'{"route": "/b="}'}
    assert len({row["labels"] for row in downloaded(page, "Export every series as CSV")}) == 2
    with page.expect_download() as download:
        page.get_by_role("link", name="Export the table as CSV").click()
    assert download.value.suggested_filename == "t-route-b-summary-by-route-host-20270115T080503Z.csv"

    page.route("**/api/summary*", lambda route: route.abort())
    expect(page.locator("#refusal")).to_contain_text("did not answer. These figures are from")
    page.get_by_role("link", name="all series").click()
    expect(page.locator("#metric")).to_be_hidden()
    expect(page.locator("#refusal")).to_have_text("The server did not answer.")


def test_zooming_holds_a_fresh_spike_never_coarsens_and_says_what_has_expired(clocked, clock, visit):
    server = clocked()
    server.wait(1, "t:200000|ms")
    server.wait(890)
    server.wait(3, "t:900000|ms")
    page = visit(server, "?name=t")
    for edge in (0.995, 0.012):
        follow(page, "?name=t")
        expect(page.locator("#timeline-title")).to_contain_text("each 5 s")
        settled(page)
        chart = page.locator("#timeline .nsewdrag").bounding_box()
        page.mouse.move(x := chart["x"] + edge * chart["width"], y := chart["y"] + 50)
        expect(page.locator("#timeline .hoverlayer")).to_contain_text("900,000" if edge > 0.5 else "200,000")
        page.mouse.click(x, y)
        expect(page).to_have_url(re.compile("start="))
        expect(page.locator("#timeline-title")).to_contain_text("each 1 s")
        expect(figure(page, "count")).to_have_text(f"Countexact{3 if edge > 0.5 else 1}")
    left = page.locator("#heat").bounding_box()["x"]
    ticks = [tick.bounding_box()["x"] for tick in page.locator("#heat .ytick").all()]
    assert min(ticks) >= left
    for start, end, place, words in (
        (40 * 86400, 39 * 86400, "#refusal", "link's time has expired"),
        (40 * 86400, 86400, "#remarks", "has expired from the history"),
        (5000, 4990, "#remarks", "widened to 1 min"),
    ):
        follow(page, f"?name=t&start={clock.now - start}&end={clock.now - end}")
        expect(page.locator(place)).to_contain_text(words)


def test_alerts_come_worst_first_and_open_what_they_saw(clocked, visit):
    server = clocked(rules=["t mean > 100", "q by (route) max > 5 over 10s nodata ok"])
    server.feed("\n".join(f"q:{9 if n == 59 else 1}|ms|#route:/{n}" for n in range(60)))
    server.wait(1)
    server.wait(20)
    server.feed(
        "q:1|ms|#route:/59\nt:150|ms|#route:/\u202ea\nt:900|ms|#route:/c\nt:1:1:1:1|ms|#route:/c,host:h"
    )
    server.wait(0)
    page = visit(server, size=(360, 740))
    expect(page.locator("#firing b")).to_have_text(["route=/c"])
    expect(page.locator("#more-firing")).to_have_text("1 more firing")
    expect(page.locator("#alerts li").nth(1)).to_contain_text(r"route=/\u202ea")
    expect(page.locator("#alerts li").nth(2)).to_contain_text("resolvedroute=/59")
    page.locator("#firing a").click()
    expect(figure(page, "mean")).to_have_text("Meanexact900")
    assert plotted(page, "Mean")[-1] == 900


def test_what_is_lost_stale_or_uncertain_is_shown_among_many_metrics(clocked, visit, monkeypatch):
    monkeypatch.setattr("exactile.metrics.server.service.Webhook.start", lambda *_: None)
    server = clocked(token="secret", max_series=250, webhooks=["http://127.0.0.1:1/never-started"])
    server.service._webhooks[0].dropped = 2
    server.feed("level:1|g\n" + "\n".join(f"m{n}:1|ms" for n in range(200)))
    server.feed("\n".join(f"z:{n}|ms|#route:/{n}" for n in range(40)))
    server.feed("share:" + ":".join(map(str, [*range(1, 40_001), *[20_000] * 10_000])) + "|d")
    server.feed("\n".join(f"junk{n}:1|c" for n in range(111)))
    server.request("/v1/traces", method="POST")
    server.wait(120)
    page = visit(server, "?rows=40", http_credentials={"username": "", "password": "secret"})
    losses = "2 webhook messages dropped · 3 values refused at a limit · 1 request with spans not authorised"
    expect(page.locator("#losses")).to_contain_text(losses)
    expect(page.locator("#firing")).to_contain_text("--max-series is reached")
    expect(page.locator("#name")).to_have_text("z")
    expect(page.locator("#metrics a")).to_have_count(12)
    rows(page).last.locator("a").focus()
    for _ in range(38):
        page.keyboard.press("Shift+Tab")
    heading = page.locator("#columns th").first.bounding_box()
    assert page.locator(":focus").bounding_box()["y"] >= heading["y"] + heading["height"]
    page.get_by_label("Find a metric").fill("level")
    page.locator("#metrics a", has_text="level").click()
    expect(figure(page, "value")).to_have_text("Valuestale1")
    follow(page, "?name=share&under=20000")
    expect(figure(page, "under20000")).to_have_text(re.compile(r"^≤ 20000range39\.9.60(\.1)?%$"))

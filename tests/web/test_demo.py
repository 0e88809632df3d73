"""The demo holds every feature, so its pages stand for all of them."""

import json
import os
import re
import subprocess
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from axe_playwright_python.sync_playwright import Axe

from secondread.app.config import Config
from secondread.app.web import create_app
from secondread.app.workspace import Workspace
from tests.support.browser import Browsers
from tests.support.routes import crawl, routes
from tests.support.servers import SECONDREAD, Process, free_port, wait_until
from tests.support.team import Visitor, field_of


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("demo"), free_port()
    real = {
        "SECONDREAD_HOME": str(folder / "real"),
        "SECONDREAD_DATABASE_URL": f"sqlite:///{folder}/real.db",
    }
    (folder / "app.py").write_text("raise SystemExit('the user own app.py was imported')")
    log, command = folder / "log", [SECONDREAD, "demo", "--port", str(port)]
    options = {"env": os.environ | real, "cwd": folder, "stderr": subprocess.STDOUT}
    with log.open("w") as output, Process(command, port, stdout=output, **options) as server:
        wait_until(lambda: server.url in log.read_text())
        said = log.read_text()
        home = Path(re.search(r"SECONDREAD_HOME=(\S+)", said)[1])
        workspace = Workspace(Config(home))
        yield SimpleNamespace(
            url=server.url,
            said=said,
            folder=folder,
            password=re.search(r"password (\S+)", said)[1],
            app=create_app(workspace),
        )
        workspace.engine.dispose()
        server.process.terminate()
        assert server.process.wait(30) == 0
    assert not home.exists()


def signed_in(demo, name):
    visitor = Visitor(demo.app)
    assert visitor.post("/login", name=name, password=demo.password).status_code == 303
    return visitor


def test_demo_says_that_it_is_synthetic_and_leaves_a_real_workspace_alone(demo):
    assert "synthetic" in demo.said
    assert "synthetic" in httpx.get(f"{demo.url}/login", timeout=60).text
    assert {path.name for path in demo.folder.iterdir()} == {"app.py", "log"}


def test_demo_has_a_passed_release_a_split_to_resolve_and_an_open_queue(demo):
    visitor = signed_in(demo, "demo")
    decisions = [
        visitor.get(f"/api/v1/projects/default/runs/assistant-{version}/gate").json["decision"]
        for version in ("1.3", "1.4", "1.5")
    ]
    assert decisions == ["PASS", "MANUAL_REVIEW", "INSUFFICIENT_EVIDENCE"]
    assert "data-case" in visitor.get("/queues/2/resolve").text
    assert "data-case" in visitor.get("/queues/3/review").text


def test_demo_opens_on_eight_weeks_of_which_one_regressed(demo):
    with httpx.Client(base_url=demo.url, follow_redirects=True, timeout=60) as browser:
        token = field_of(browser.get("/").text, "csrf_token")
        form = {"csrf_token": token, "name": "demo", "password": demo.password}
        first = browser.post("/login", data=form)
    assert first.url.path == "/projects/weekly"
    assert all(part in first.text for part in ("data-decision", "figure trend", "/queues/3/review"))
    assert "Hidden" not in first.text
    visitor = signed_in(demo, "demo")
    weekly = "/api/v1/projects/weekly"
    runs = visitor.get(f"{weekly}/overview").json["runs"]
    assert [run["run"] for run in runs if run["decision"] == "FAIL"] == ["week-6"]
    assert [run["hidden"] for run in runs] == [None] * 8
    assert visitor.get(f"{weekly}/runs/week-2/gate").json["rules"][0]["counts"]["carried"]
    [compared] = visitor.get(f"{weekly}/runs/week-2/compare?baseline=week-1").json["rules"]
    assert compared["counts"]["tied"] > 300
    queues = visitor.get(f"{weekly}/queues").json["queues"]
    assert {queue["stopped"]["reason"] for queue in queues} == {"decided"}


def test_demo_has_traces_and_candidates_and_offers_the_last_week_to_its_owner(demo):
    visitor = signed_in(demo, "demo")
    case = visitor.get("/api/v1/projects/traces/runs/monday/cases").json["cases"][0]
    assert case["context"] and case["steps"][0]["tool"] == "find_order"
    runs = "baseline=current&run=shorter&run=friendlier&run=with-examples"
    table = visitor.get(f"/api/v1/projects/prompt-trials/compare?{runs}").json
    decisions = [one["decision"] for one in table["candidates"]]
    assert decisions == ["FAIL", "INSUFFICIENT_EVIDENCE", "PASS"]
    offer = visitor.get("/projects/weekly/runs/week-8/gate").text
    assert 'value="demo" checked' in offer and "checks the judge" not in offer
    rules = visitor.get("/api/v1/projects/weekly/runs/week-8/gate").json["rules"]
    assert [rule["id"] for rule in rules if rule["decision"] != "PASS"] == ["german"]


def whole_pages(demo):
    """{(who, kind of page): address}. Each queue's review page is a kind of its own."""
    pages = {(None, path): path for path in ("/login", "/forgot", "/absent")}
    seen = set()
    for name in ("demo", "ana"):
        starts = ["/?all=1"] if name == "demo" else ["/"]
        for endpoint, address, response in crawl(demo.app, signed_in(demo, name), starts):
            assert response.status_code < 500, address
            is_page = (
                response.status_code == 200 and "<!doctype" in response.text[:40]
                if response.mimetype == "text/html"
                else False
            )
            if is_page and "Content-Disposition" not in response.headers:
                own_kind = "data-case" in response.text and endpoint == "reviewer.review"
                kind = address if own_kind else (endpoint, "data-case" in response.text)
                if kind not in seen:
                    seen.add(kind)
                    pages[name, kind] = address
    return pages


def test_no_page_has_a_serious_accessibility_fault_or_overflows_a_phone(demo, chromium):
    pages, browsers, faults = whole_pages(demo), Browsers(chromium, demo.url), []
    assert len(pages) > len([r for r, _ in routes(demo.app, "GET") if "/api/" not in r.rule]) * 0.7
    tabs = {name: browsers(name, password=demo.password) for name in (None, "demo", "ana")}
    for (name, _), address in pages.items():
        page = tabs[name]
        page.goto(address)
        page.wait_for_selector(".htmx-request", state="detached", strict=False)
        for scheme, width, rules in (("light", 1200, None), ("dark", 375, ["color-contrast"])):
            page.emulate_media(color_scheme=scheme)
            page.set_viewport_size({"width": width, "height": 800})
            options = {"resultTypes": ["violations"], **({"runOnly": rules} if rules else {})}
            faults += [
                (address, scheme, fault["id"], fault["nodes"][0]["html"][:120])
                for fault in Axe().run(page, options=options).response["violations"]
                if fault["impact"] in ("serious", "critical")
            ]
        if page.evaluate("document.documentElement.scrollWidth") > width:
            faults.append((address, "scrolls sideways"))
    browsers.close()
    assert faults == []


REGRESSION_SUITE = """
dataset: german.jsonl
system: {callable: "assistant:answer"}
evaluators:
  - {type: callable, criterion: mended, callable: "checks:is_mended", deterministic: true}
"""


def test_the_week_that_regressed_leads_to_its_reason_and_to_next_weeks_tests(
    demo, chromium, tmp_path
):
    browsers = Browsers(chromium, demo.url)
    page = browsers("demo", "/projects/weekly", demo.password)
    failing = page.locator("a.point.bad")
    failing.first.wait_for()
    assert {title.split(":")[0] for title in failing.locator("title").all_text_contents()} == {
        "week-6"
    }
    failing.first.click()
    german = page.locator("section.rule", has_text="where language is de")
    assert "FAIL" in german.locator("h3").inner_text()
    german.locator("a[href*='/reasons?']").click()
    page.get_by_role("heading", name="where language is de").wait_for()
    commonest = page.locator("[data-commonest]").inner_text()
    rows = page.get_by_role("region", name="Failed cases").locator("tbody tr")
    listed = rows.locator("a").all_inner_texts()
    shares = page.get_by_role("region", name="Reasons").locator("tbody tr")
    name, _, _, count, _ = shares.first.locator("th, td").all_inner_texts()
    assert name == commonest
    assert rows.locator(".badge").all_inner_texts().count(commonest) >= int(count) > 5
    with page.expect_download() as download:
        page.get_by_role("link", name="Save as a data set").click()
    download.value.save_as(tmp_path / "german.jsonl")
    browsers.close()
    cases = list(map(json.loads, (tmp_path / "german.jsonl").read_text().splitlines()))
    assert [case["id"] for case in cases] == listed
    assert {case["metadata"]["language"] for case in cases} == {"de"}

    (tmp_path / "secondread.yaml").write_text(REGRESSION_SUITE)
    (tmp_path / "release.yaml").write_text("rules: [{id: never, metric: mended, max_failures: 0}]")
    (tmp_path / "checks.py").write_text("def is_mended(case): return '90' not in case['output']")
    for days, exit_code in ((90, 1), (30, 0)):
        (tmp_path / "assistant.py").write_text(
            f"def answer(text): return '{days} Tage' if text == {cases[0]['input']!r} else 'Gern'"
        )
        command = [SECONDREAD, "run", "--run", f"days-{days}"]
        ran = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert ran.returncode == exit_code, ran.stdout + ran.stderr

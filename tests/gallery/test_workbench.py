import base64
import http.client
import json
import re
import subprocess
from contextlib import closing, contextmanager

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from edgeiris.demo.workbench import BADLY_OUTLINED
from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.workbench.app import serve_workbench, workbench
from edgeiris.images import encode_png, is_lossy
from edgeiris.kit.capture.hands import operate
from edgeiris.kit.capture.signals import Signal
from tests.cases.truth import faint, made_up
from tests.support import AWKWARD, EDGEIRIS, eye, process

expect.set_options(timeout=60_000)
PASSWORD = "a long test password"
ROLES = {"viewer": "viewer", "first": "examiner", "second": "examiner", "board": "board", "admin": "admin"}


class Desk:
    def __init__(self, incident, address):
        self.incident, self.address = incident, address

    @contextmanager
    def client(self, name=None):
        with httpx.Client(base_url=self.address, trust_env=False, timeout=120) as client:
            if name:
                if not self.incident.gallery.accounts.find(name):
                    self.incident.gallery.accounts.set(name, ROLES[name], PASSWORD)
                client.headers["X-CSRF-Token"] = client.post(
                    "/api/login", json={"name": name, "password": PASSWORD}
                ).json()["csrf"]
            yield client

    @contextmanager
    def page(self, browser, name):
        with self.client(name) as client, closing(browser.new_page()) as page:
            cookie = {"name": "edgeiris-gallery", "value": client.cookies["edgeiris-gallery"], "url": self.address}
            page.context.add_cookies([cookie])
            yield page


@pytest.fixture
def desk(either_database):
    gallery, store = either_database.gallery, either_database.store
    with serve_workbench(gallery, store, lambda: match_backlog(gallery, store), "127.0.0.1", 0) as address:
        yield Desk(either_database, address)


@pytest.fixture
def pair(desk):
    kit = desk.incident.kit("a", link="satellite")
    kit.visit("PM-1", 1), kit.visit("PM-2", 1, seed=1), desk.incident.exchange(kit)
    desk.kit = kit
    return dict(zip("ab", (record.id for record in kit.records() if record.header.kind == "capture"), strict=True))


def routes(desk):
    def walk(found):
        for route in found:
            yield from walk(inner.routes) if (inner := getattr(route, "original_router", None)) else [route]

    app = workbench(desk.incident.gallery, desk.incident.store, print)
    listed = [(method, route.path) for route in walk(app.routes) for method in getattr(route, "methods", ())]
    assert len(listed) > 30
    return [(method, re.sub("{.*?}", "0" * 24, path)) for method, path in listed if not path.endswith("/login")]


def test_an_examiners_day(browser, tmp_path):
    with process(*EDGEIRIS, "demo", "--serve", "--json", stderr=subprocess.PIPE, text=True) as demo:
        address, password = next(
            filter(None, (re.search(r"(http\S+)\. .* password (\S+)", line) for line in demo.stderr))
        ).groups()
        page, asked, errors = browser.new_page(viewport={"width": 1360, "height": 1000}), [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", errors.append)
        page.on("console", lambda message: "Content Security" in message.text and errors.append(message.text))

        def log_in(name):
            page.goto(f"{address}/login")
            page.get_by_label("Name").fill(name), page.get_by_label("Password").fill(password)
            page.get_by_role("button", name="Log in").click()
            expect(page.locator("nav")).to_contain_text(name)

        def look(name):
            page.wait_for_load_state("networkidle")
            assert page.evaluate("() => [...document.images].every((image) => image.naturalWidth)")
            page.screenshot(path=tmp_path / f"{name}.png", full_page=True)

        def record(stage, outcome):
            page.goto(pair_url)
            page.locator(f"#{stage}").get_by_label(outcome, exact=True).check()
            page.locator(f"#{stage}").get_by_label("Reasons").fill(f"Crypts and furrows, as seen for the {stage}.")
            page.get_by_role("button", name=f"Record the {stage}").click()

        log_in("examiner"), look("overview")
        page.get_by_role("link", name="Bodies").click(), look("cases")
        page.get_by_role("link", name=BADLY_OUTLINED).click(), look("case-before")
        expect(page.locator("#missing .consistent")).to_have_count(0)
        page.locator("#missing").get_by_role("link", name="Side by side").first.click(), look("pair-before")

        page.get_by_role("link", name="Correct the outline").first.click()
        canvas = page.locator("canvas[data-ready]")
        box, shape = canvas.bounding_box(), json.loads(canvas.get_attribute("data-geometry"))
        look("correct-before")
        x, y, radius = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, 0.42 * 0.8 * box["height"]

        def drag(start, by):
            page.mouse.move(*start), page.mouse.down()
            page.mouse.move(start[0] + by[0], start[1] + by[1], steps=4), page.mouse.up()

        for inside in ((x, y), (x, y + 0.7 * radius)):  # The pupil, then the iris.
            drag(inside, (-24 * radius / shape["radius"], 0))
        page.get_by_label("Paint out").check(), drag((x - 60, y - 0.8 * radius), (60, 0)), look("correct-after")
        page.get_by_role("button", name="Save and search again").click()
        expect(page.locator("#missing tbody tr").first).to_contain_text(re.compile(r"AM-0008\s*consistent"))
        look("case")

        page.locator("#missing").get_by_role("link", name="Side by side").first.click(), look("pair")
        pair_url, before = page.url, [pane.screenshot() for pane in page.locator("canvas").all()]
        page.locator("canvas").first.hover(), page.mouse.wheel(0, -100)
        expect(page.get_by_label("Zoom")).not_to_have_value("1")
        assert all(pane.screenshot() != old for pane, old in zip(page.locator("canvas").all(), before, strict=True))

        record("conclusion", "Same eye")
        expect(page.locator("table")).to_contain_text("same eye")
        record("review", "Agrees")
        expect(page.get_by_role("alert")).to_contain_text("second examiner")
        for name, stage, outcome in (("reviewer", "review", "Agrees"), ("board", "decision", "Identified")):
            log_in(name), record(stage, outcome)
            expect(page.locator("table")).to_contain_text(outcome.lower())

        page.get_by_role("link", name="Report").click(), look("report")
        text = page.locator("main").inner_text()
        assert len(set(re.findall(r"[0-9a-f]{64}", text))) == 5  # Both originals, and three networks.
        assert all(
            words in text for words in ("same eye", "agrees", "identified", "Corrected by examiner", "extrapolated")
        )
        assert page.pdf(path=tmp_path / "report.pdf").startswith(b"%PDF")
        page.goto(address)
        expect(page.locator("#queue")).not_to_contain_text(BADLY_OUTLINED)
        log_in("admin")
        page.get_by_role("link", name="Quarantine").click(), look("quarantine")
        page.get_by_role("link", name="Audit log").click(), look("audit")
        assert all(
            action in page.content() for action in ("corrected a capture", "recorded a review", "opened a report")
        )
        assert (errors, [url for url in asked if not url.startswith(address)]) == ([], [])
        page.close(), demo.terminate()
        assert demo.wait(120) == 0


def test_every_route_refuses_a_caller_who_is_not_logged_in(desk):
    with desk.client() as stranger:
        for method, path in routes(desk):
            assert stranger.request(method, path).status_code == (401 if path.startswith("/api") else 303), path


def test_every_change_needs_its_role_and_the_csrf_token(desk):
    needs = {
        "decisions": "board",
        "imports": "admin",
        "acceptances": "admin",
        "audit": "admin",
        "quarantine": "admin",
        "correct": "examiner",
        "hidden.png": "examiner",
    }
    for name, role in ROLES.items():
        with desk.client(name) as client:
            for method, path in routes(desk):
                if not path.endswith("logout"):
                    needed = needs.get(path.rpartition("/")[2], "examiner" if method == "POST" else role)
                    assert (client.request(method, path).status_code == 403) == (role != needed), (name, path)
                if method == "POST":
                    assert client.post(path, headers={"X-CSRF-Token": "guess"}).status_code == 403


def test_sessions_end_and_guessing_is_slowed(desk):
    accounts = desk.incident.gallery.accounts
    for end in (
        lambda c: c.post("/api/logout"),
        lambda c: accounts.set("first", "admin", PASSWORD),
        lambda c: accounts.remove("first"),
    ):
        with desk.client("first") as client:
            assert client.get("/api/overview").status_code == 200
            end(client)
            assert client.get("/api/overview").status_code == 401
    with desk.client() as client:
        assert [
            client.post("/api/login", json={"name": "admin", "password": "admin"}).status_code for _ in range(6)
        ] == [401] * 5 + [429]


def test_oversized_uploads_are_refused_unread(desk):
    with desk.client("admin") as client:
        for cookie, size in ((f"edgeiris-gallery={client.cookies['edgeiris-gallery']}", 10**9), ("", 10**5)):
            connection = http.client.HTTPConnection(desk.address.removeprefix("http://"), timeout=60)
            connection.request("POST", "/api/imports?body=x", headers={"Content-Length": size, "Cookie": cookie})
            assert connection.getresponse().status == 413
            connection.close()
        assert client.post("/api/imports?body=x", content=b"not an image").status_code == 422


def test_awkward_text_stays_text(desk, browser):
    kit = desk.incident.kit("a", operator=AWKWARD[0])
    for n, body in enumerate(AWKWARD):
        kit.visit(body, 1, seed=n % 2)
    desk.incident.exchange(kit)
    with desk.client("first") as client:
        assert sorted(case["body"] for case in client.get("/api/cases").json()) == sorted(AWKWARD)
        assert [case["body"] for case in client.get("/api/cases", params={"find": "%"}).json()] == [AWKWARD[3]]
    with desk.page(browser, "first") as page:
        page.goto(desk.address)
        assert (page.locator("#queue a.number").all_text_contents(), page.locator("main script").count()) == (
            sorted(AWKWARD)[:2],
            0,
        )
        expect(page.locator("#queue")).to_contain_text(AWKWARD[0])
        page.goto(f"{desk.address}/cases")
        assert set(page.locator("a.number").all_text_contents()) == set(AWKWARD)
        for body, link in [
            (link.text_content(), link.get_attribute("href")) for link in page.locator("a.number").all()
        ]:
            page.goto(desk.address + link)
            assert (page.locator("h1 .number").text_content(), page.locator("main script").count()) == (body, 0)


def test_a_reconstruction_is_labelled_and_the_original_can_be_asked_for(desk, pair):
    with desk.client("first") as client:
        assert "Learned reconstruction" in client.get("/pairs/{a}/{b}/report".format(**pair)).text
        assert is_lossy(client.get(f"/api/captures/{pair['a']}/picture.png").content)
        ring = [[300, 200], [340, 200], [320, 240]]
        correction = {
            "pupil": ring,
            "iris": ring,
            "hidden": base64.b64encode(encode_png(np.zeros_like(eye(1)))).decode(),
        }
        assert "only from the original" in client.post(f"/api/captures/{pair['a']}/corrections", json=correction).text
        client.post(f"/api/captures/{pair['a']}/request").raise_for_status()
        desk.incident.exchange(desk.kit)
        found = client.get("/api/pairs/{a}/{b}".format(**pair)).json()
        assert (found["a"]["picture"], found["b"]["has_original"], found["result"]["verdict"]) == (
            "Original",
            False,
            "consistent",
        )
        assert (
            "inside the iris"
            in client.post(
                f"/api/captures/{pair['a']}/corrections", json=correction | {"pupil": [[0, 0], [9, 0], [0, 9]]}
            ).text
        )


def test_an_alias_makes_two_numbers_one_body(desk, pair):
    with desk.client("first") as client:
        client.post("/api/aliases", json={"body": "PM-1", "alias": "PM-2"}).raise_for_status()
        one, two = (client.get("/api/case", params={"body": body}).json() for body in ("PM-1", "PM-2"))
        assert (one["body"], one["aliases"], len(one["captures"]), two) == ("PM-1", ["PM-2"], 2, one)
        assert [(f["state"], "(by first at gallery)" in f["what"]) for f in one["findings"]] == [("resolved", True)]
        assert client.get("/api/overview").json()["bodies"] == 1
        desk.incident.exchange(desk.kit)
        assert desk.kit.visit("PM-2", 1, seed=2, purpose="release").signal is Signal.PASS
        client.post("/api/aliases", json={"body": "PM-1", "alias": "Harbour-7"}).raise_for_status()
        assert [case["body"] for case in client.get("/api/cases?find=harbour").json()] == ["PM-1"]


def test_a_slip_is_mended_in_the_workbench_and_reaches_the_kit(desk, browser, tmp_path):
    kit = desk.incident.kit("a")
    kit.visit("PM-1", 1, 2), kit.visit("PM-1", 5, 6, purpose="release"), desk.incident.exchange(kit)
    with desk.client("admin") as client:
        client.post("/api/imports?body=AM-5", content=encode_png(eye(5, 2))).raise_for_status()
        match_backlog(desk.incident.gallery, desk.incident.store)
        dead, missing = (client.get(f"/api/case?{query}").json() for query in ("body=PM-1", "body=AM-5&origin=living"))
    assert [row["verdict"] for row in dead["among_the_missing"]] == ["inconclusive"]
    assert missing["among_the_dead"][0]["body"].startswith("the body presented under PM-1")
    with desk.page(browser, "first") as page:
        page.goto(desk.address), page.screenshot(path=tmp_path / "queue.png")
        page.locator("#queue a.number").first.click()
        (visit := page.locator(".visit.unplaced")).get_by_text("Mend this visit").click()
        page.screenshot(path=tmp_path / "case.png", full_page=True)
        visit.get_by_label("The right number").first.fill("PM-2")
        visit.get_by_role("button", name="Refile", exact=True).click()
        expect(page.locator("#findings")).to_contain_text("filed under PM-2, as its intake (by first at gallery)")
        page.screenshot(path=tmp_path / "mended.png", full_page=True)
    desk.incident.exchange(kit)
    assert kit.visit("PM-2", 5, 6, seed=1, purpose="release").signal is Signal.PASS


def test_a_review_answers_the_conclusion_that_was_on_the_screen(desk, pair):
    with desk.client("first") as client:
        said = [
            client.post("/api/conclusions", json=pair | {"outcome": outcome, "reasons": "x"}).json()["record"]
            for outcome in ("same eye", "different eyes")
        ]
    with desk.client("second") as client:
        review = client.post("/api/reviews", json=pair | {"outcome": "agrees", "reasons": "x", "answers": said[0]})
        assert f'name="answers" value="{said[1]}"' in client.get("/pairs/{a}/{b}".format(**pair)).text
    with desk.incident.store.reading() as ledger:
        assert ledger.get(review.json()["record"]).header.about == said[0]


def test_a_finding_stays_in_the_queue_until_the_board_decides(desk, pair):
    steps = [
        ("first", "conclusions", "same eye"),
        ("second", "reviews", "agrees"),
        ("board", "decisions", "deferred"),
        ("board", "decisions", "identified"),
    ]
    stages = []
    for name, route, outcome in steps:
        with desk.client(name) as client:
            assert client.post(f"/api/{route}", json=pair | {"outcome": "maybe", "reasons": "x"}).status_code == 422
            client.post(f"/api/{route}", json=pair | {"outcome": outcome, "reasons": "x"}).raise_for_status()
            stages.append([task["stage"] for task in client.get("/api/overview").json()["queue"]])
            assert client.get("/").status_code == 200
    assert stages == [["conclusion"], ["review"], ["deferral"], []]
    assert desk.incident.verify().sound


def test_an_upload_joins_the_living_and_never_reaches_a_kit(desk, pair):
    with desk.client("admin") as client:
        assert client.post("/api/imports?body=PM-1&side=left", content=encode_png(eye(1, 2))).json()["imported"] == 1
        desk.incident.exchange(desk.kit)
        dead, living = (
            client.get("/api/case", params={"body": "PM-1", "origin": origin}).json()
            for origin in ("postmortem", "living")
        )
        assert (len(dead["captures"]), len(living["captures"]), len(desk.kit.recorder.known)) == (1, 1, 2)
        assert [row["result"]["verdict"] for row in dead["among_the_missing"]] == ["consistent"]
        assert "/api/reviews" in client.get("/api/openapi.json").json()["paths"]


def test_an_administrator_reviews_the_quarantine(desk):
    kit = desk.incident.kit("a")
    desk.incident.gallery.revoke("a")
    kit.visit("PM-1", 1), desk.incident.exchange(kit)
    with desk.client("admin") as client:
        assert "the kit is revoked" in client.get("/quarantine").text
        client.post("/api/acceptances", json={"kit": "a", "reason": "found again"}).raise_for_status()
        assert client.get("/api/quarantine").json() == []


def test_a_match_by_both_eyes_shows_their_odds_and_the_other_pair(desk, monkeypatch):
    monkeypatch.setattr("edgeiris.gallery.casework.captures.best_picture", lambda *_: None)  # These eyes have none.
    kit = desk.incident.kit("a")
    for body, shown in (("PM-1", made_up), ("PM-2", faint)):
        operate(kit.round, body, {side: shown(0, side) for side in ("right", "left")}, "intake", 10)
    desk.incident.sync(kit)
    with desk.client("viewer") as client:
        (row,) = client.get("/api/case", params={"body": "PM-2", "origin": "postmortem"}).json()["among_the_dead"]
        assert row["both_eyes"]["false_match_chance"] < 1e-7 < row["result"]["false_match_chance"]
        report = client.get(f"/pairs/{row['own_capture']}/{row['other_capture']}/report").text
    assert f"/pairs/{'/'.join(row['both_eyes']['other_pair'])}" in report

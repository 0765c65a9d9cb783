import ssl

import httpx
import pytest
from playwright.sync_api import expect

from edgeiris.demo.broker import free_port
from edgeiris.kit.config import ConsoleConfig, SensorConfig
from edgeiris.kit.console.control import MAX_COMMAND_BYTES, Command
from edgeiris.kit.daemon import Daemon
from edgeiris.kit.devices.mock import MockSensor
from edgeiris.kit.rehearsal import drawn, rehearse
from edgeiris.web import serving
from tests.incident import Incident
from tests.support import running

expect.set_options(timeout=60_000)
TAG = "PM-7 <script>alert(1)</script>"


@pytest.fixture
def kit(tmp_path, monkeypatch):
    monkeypatch.setattr(serving, "is_loopback", lambda _: False)  # Serve as to a phone, but stay on this machine.
    with Incident(tmp_path, exercise=True) as drill:
        config = drill.config(
            "site-1", sensor=SensorConfig("mock", burst_seconds=1), console=ConsoleConfig(port=free_port())
        )
        with Daemon(config) as daemon, running(daemon):
            daemon.address = f"https://127.0.0.1:{config.console.port}"
            yield daemon


def test_a_whole_intake_and_recheck_on_a_phone(kit, browser, tmp_path):
    page = browser.new_page(
        viewport={"width": 390, "height": 844}, is_mobile=True, has_touch=True, ignore_https_errors=True
    )
    asked, errors = [], []
    page.on("request", lambda request: asked.append(request.url))
    page.on("pageerror", errors.append)
    page.goto(kit.address)
    page.get_by_label("Password").fill(kit.store.keys.console_password)
    page.get_by_role("button", name="Log in").tap()

    for purpose, result in (("Intake", "Taken in"), ("Transfer", "Consistent")):
        page.get_by_role("button", name=purpose).tap()
        page.get_by_label("Body number").fill(TAG)
        page.get_by_role("button", name="Start").tap()
        page.wait_for_function(
            "() => document.querySelector('#view').naturalWidth && document.querySelector('#focus').value"
        )
        page.screenshot(path=tmp_path / "live.png")
        for box in (button.bounding_box() for button in page.locator("button:visible").all()):
            assert min(box["width"], box["height"]) >= 56
        for side in ("right", "left"):
            page.get_by_role("button", name=f"Capture {side} eye").tap()
        expect(page.locator("#headline")).to_have_text(result)
        expect(page.locator("#about")).to_have_text(TAG)

    expect(page.locator("#unsent")).to_contain_text("Only on this kit: 4 templates")
    expect(page.locator("#clock")).to_contain_text("by a phone")
    assert {visit.clock for visit in kit.execute(Command(case=TAG)).case.visits} == {"a phone's clock"}
    page.screenshot(path=tmp_path / "result.png")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (errors, [url for url in asked if kit.address not in url]) == ([], [])
    page.context.set_offline(True)
    expect(page.locator("#headline")).to_have_text("No contact with the kit")
    page.close()


def test_a_slip_is_mended_on_a_phone(kit, browser, tmp_path):
    sensor = MockSensor(0)
    rehearse(kit, [drawn("PM-9", sensor), drawn(TAG, sensor, eyes_of="PM-9")])
    page = browser.new_page(viewport={"width": 360, "height": 640}, is_mobile=True, ignore_https_errors=True)
    page.on("dialog", lambda dialog: dialog.accept("PM-9"))
    page.goto(kit.address)
    page.get_by_label("Password").fill(kit.store.keys.console_password)
    page.get_by_role("button", name="Log in").click()
    page.get_by_text("Look up or mend a body").click()
    for number, shown in (("PM-09", "did you mean 'PM-9'?"), (TAG.lower(), "Nobody passes")):
        page.get_by_label("Its number").fill(number), page.get_by_role("button", name="Open", exact=True).click()
        expect(page.locator("#mending")).to_contain_text(shown)
    page.screenshot(path=tmp_path / "finding.png", full_page=True)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    page.get_by_role("button", name="Refile", exact=True).click()
    expect(page.locator("#headline")).to_have_text("Mended")
    assert [visit.standing for visit in kit.recorder.book("PM-9").case("PM-9").visits] == ["intake", "passed"]
    page.get_by_role("button", name="Withdraw").click()
    expect(page.locator("#case")).to_contain_text("Nobody passes")
    page.close()


def test_nothing_is_shown_or_done_without_the_login(kit):
    with httpx.Client(
        base_url=kit.address, verify=ssl._create_unverified_context(), trust_env=False, timeout=60
    ) as client:
        tag = {"action": "tag", "value": "PM-1"}
        assert [
            client.get("/state").status_code,
            client.get("/view").status_code,
            client.post("/state", json=tag).status_code,
        ] == [401] * 3
        assert client.post("/login", json={"value": kit.store.keys.console_password}).status_code == 204
        assert client.post("/state", json=tag).status_code == 403
        assert client.post("/state", content=b"x" * (MAX_COMMAND_BYTES + 1)).status_code == 413
        assert kit.round.aim is None
        assert [client.post("/login", json={"value": "guess"}).status_code for _ in range(6)] == [401] * 5 + [429]

"""What a release stored must open in every later one. The eyes are drawn, and the keys guard nothing else."""

import shutil
from contextlib import closing

import msgspec
import numpy as np
import pytest

import edgeiris
from edgeiris.gallery.ingest import feed
from edgeiris.kit.config import Config
from edgeiris.sync.messages import Pull
from tests.incident import Incident, Kit
from tests.support import ROOT, run_json

GOLDEN = ROOT / "tests/golden"
KIT = ("--token", "a.token", "--data", "a")


@pytest.fixture(params=sorted(GOLDEN.iterdir()), ids=lambda folder: folder.name)
def release(request, tmp_path, monkeypatch):
    monkeypatch.chdir(copy := shutil.copytree(request.param, tmp_path / "copy"))
    return copy


@pytest.mark.parametrize("file", sorted(GOLDEN.glob("*/*.dsi")), ids=lambda file: f"{file.parent.name}/{file.stem}")
def test_a_compressed_image_decodes_as_it_did(file):
    then, now = edgeiris.read_image(f"{file}.png"), edgeiris.decompress(file.read_bytes())
    assert np.abs(now.astype(int) - then).max() <= 1


def test_a_template_still_matches_its_eye(release):
    stored = edgeiris.Template.from_bytes((release / "eye.template").read_bytes())
    assert (stored.spectrum, stored.origin, stored.hours_since_death) == ("nir", "postmortem", 10)
    fresh = edgeiris.enroll(edgeiris.read_image("eye.png"))
    assert stored.encoder != fresh.encoder or edgeiris.compare(stored, fresh).score > 30


def test_a_kit_opens_its_card_and_takes_its_receipts(release):
    verified = run_json("kit", "verify", *KIT)
    assert (verified["sound"], verified["images"]) == (True, 2)
    before = run_json("kit", "status", *KIT)
    run_json("kit", "import-bundle", "down.eib", *KIT)
    assert any(before["unsent"].values())
    assert not any(run_json("kit", "status", *KIT)["unsent"].values())


@pytest.mark.parametrize(
    "refill", [(), ("restore", "gallery.backup"), ("import-bundle", "up.eib"), ("recover", "a/kit.db")]
)
def test_a_gallery_gives_back_the_original(release, refill):
    if refill:
        (release / "gallery/gallery.db").unlink()
        source = (release / refill[1]).read_bytes()
        run_json("gallery", *refill)
        assert (release / refill[1]).read_bytes() == source
    verified = run_json("gallery", "verify")
    assert (verified["sound"], verified["images"], run_json("gallery", "status")["bodies"]) == (True, 2, 1)
    run_json("gallery", "export", "out")
    (exported,) = release.glob("out/**/*.png")
    assert np.array_equal(edgeiris.read_image(exported), edgeiris.read_image("eye.png"))


# An incident as format 1 left it, after the slips that its rules got wrong. The originals are thumbnails.
SLIPS = {
    "PM-1": ["intake", "unplaced", "unplaced"],  # A stranger, whose second try was told that it passed.
    "PM-50": ["disputed", "disputed"],
    "PM-9": ["intake", "passed"],  # The check was typed as "pm-9 ", and got the siren.
    "PM-WRONG": ["void"],
    "Harbour-11": ["intake"],
    "PM-0": ["intake"],  # No eyes.
    "PM-19": ["intake", "intake"],  # The first showed no iris.
    "PM-21": ["intake"],  # Two imported files.
}


@pytest.fixture
def slips(tmp_path):
    with Incident(shutil.copytree(GOLDEN / "1/slips", tmp_path / "slips")) as incident:
        yield incident


def upgraded(incident, name):
    return incident.enter_context(
        closing(Kit(Config(str(incident.folder / f"{name}.token"), str(incident.folder / name))))
    )


def test_a_released_gallery_is_judged_by_todays_rules(slips):
    assert {number: [visit.standing for visit in slips.sheet(number).visits] for number in SLIPS} == SLIPS
    assert sorted(slips.alerts(), key=str) == [("PM-1", None), ("PM-1", None), ("PM-13", "PM-14"), ("PM-50", None)]
    assert [capture.side for capture in slips.sheet("PM-15").visits[0].captures] == ["right", "right", "left"]
    run_json("gallery", "case", "PM-1", "--dir", slips.gallery.path)  # Any such command does the searches that are due.
    assert [task.body[:29] for task in slips.queue() if task.other == "AM-3"] == ["the body presented under PM-1"] * 2
    assert (slips.verify().sound, slips.status().bodies) == (True, 11)


@pytest.mark.parametrize("in_touch", [False, True])
@pytest.mark.parametrize("name", ["a", "b"])
def test_a_released_card_is_judged_by_todays_rules(slips, name, in_touch):
    kit = upgraded(slips, name)
    if in_touch:
        slips.exchange(kit)
        assert {number: [visit.standing for visit in kit.sheet(number).visits] for number in SLIPS} == SLIPS
    checks = [
        ("PM-1", 3, 4),
        ("PM-1", 1, 2),
        ("PM-50", 5, 6),
        ("PM-50", 7, 8),
        ("PM-9", 9, 10),
        ("PM-13", 13),
        ("PM-19", 19),
    ]
    heard = [kit.visit(*check, seed=2, purpose="release", hours=None).signal.name for check in checks]
    assert heard == ["INCONCLUSIVE", "PASS", "ALARM", "ALARM", "PASS", "ALARM", "PASS"]
    assert kit.visit("PM-15", 25, 26, purpose="release").lines[0] == "another person is on file under this number"


def test_a_kit_that_has_not_been_upgraded_still_delivers_and_can_read_the_feed(slips):
    kit = upgraded(slips, "a")
    kit.scan("PM-14", "EI:JOIN:PM-13", "PM-9", "EI:VOID", "EI:VOID"), slips.exchange(kit)
    taken = run_json("gallery", "import-bundle", slips.folder / "b.eib", "--dir", slips.gallery.path)
    assert (taken["records"], taken["rejected"], slips.sheet("PM-23").visits[0].standing) == (3, 0, "intake")
    with slips.store.reading() as ledger:
        _, _, _, known, _, later = msgspec.msgpack.decode(
            msgspec.msgpack.encode(feed.page(ledger, Pull(None, 500_000), "b"))
        )
    assert {fact[3][0] for fact in known} == {"capture", "void", "alert"}
    assert {fact[3][0] for fact in later} >= {"custody", "alias"}

import pytest

from edgeiris.errors import FormatError
from edgeiris.gallery.ingest.bundles import seed, take_bundle
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.uplink.bundles import export_bundle, import_bundle
from tests.incident import Incident
from tests.support import template


@pytest.fixture
def kit(incident, tmp_path):
    made = incident.kit("a", link="satellite")
    made.visit("PM-1", 1, 2)
    export_bundle(made.store, made.config.profile, tmp_path / "out")
    return made


def bring_back(kit, path):
    imported = import_bundle(kit.store, kit.config.profile, path)
    kit.recorder.reload()
    return imported


def test_a_bundle_carries_records_in_and_receipts_and_templates_back_and_twice_is_harmless(incident, kit, tmp_path):
    other = incident.kit("b")
    other.visit("PM-2", 3), incident.exchange(other)
    assert kit.unsent().originals == 2
    for news in (2, 0):
        take_bundle(incident.gallery, incident.store, tmp_path / "out", tmp_path / "back")
        assert vars(bring_back(kit, tmp_path / "back")) == {"news": news, "unsent": 0}
        assert (incident.status().originals, incident.verify().sound, len(kit.recorder.known)) == (3, True, 3)
    for secret in (b"PM-1", b"PM-2", b"\x89PNG", template(1).bits[:16], template(3).bits[:16]):
        assert secret not in (tmp_path / "out").read_bytes() + (tmp_path / "back").read_bytes()


def test_a_new_kit_is_seeded_by_usb(incident, kit, tmp_path):
    incident.exchange(kit)
    new = incident.kit("new")
    seed(incident.gallery, incident.store, "new", tmp_path / "seed")
    bring_back(new, tmp_path / "seed")
    assert new.visit("PM-1", 1, 2, seed=1, purpose="transfer").signal is Signal.PASS


def test_a_cut_bundle_gives_what_it_can_and_clears_only_that(incident, kit, tmp_path):
    (tmp_path / "cut").write_bytes((tmp_path / "out").read_bytes()[:-1000])
    with pytest.raises(FormatError, match="cut short"):
        take_bundle(incident.gallery, incident.store, tmp_path / "cut", tmp_path / "back")
    bring_back(kit, tmp_path / "back")
    assert (incident.status().originals, kit.unsent().originals) == (1, 1)


def test_a_bundle_in_the_wrong_hands_is_refused_by_name(incident, kit, tmp_path):
    take_bundle(incident.gallery, incident.store, tmp_path / "out", tmp_path / "back")
    with pytest.raises(FormatError, match="is for 'a'"):
        bring_back(incident.kit("b"), tmp_path / "back")
    with pytest.raises(FormatError, match="meant for the gallery"):
        bring_back(kit, tmp_path / "out")
    with pytest.raises(FormatError, match="not an edgeiris bundle"):
        bring_back(kit, tmp_path / "a.token")
    with Incident(tmp_path / "other") as other, pytest.raises(FormatError, match="belongs to incident"):
        take_bundle(other.gallery, other.store, tmp_path / "out", tmp_path / "nothing")

"""No record is lost, whatever happens to the messages."""

import random
import time

import pytest

from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.casework.pictures import best_picture
from edgeiris.gallery.ingest import quarantine
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.status import status
from edgeiris.records import backups, schema
from edgeiris.records.events import Request
from edgeiris.records.record import Record
from edgeiris.sync.messages import Chunk, Delivery, Receipt
from tests.support import eye


def kinds(kit, sent):
    """What each record or chunk was a part of."""
    by_id = {record.id: record.header.kind for record in kit.records()}
    parts = [
        Record(message.signed, None).header.kind
        if isinstance(message, Delivery)
        else f"{by_id[message.record.hex()]} image"
        for message in sent
        if isinstance(message, Delivery | Chunk)
    ]
    return list(dict.fromkeys(parts))


def test_all_three_parts_arrive_and_the_original_is_lossless(either_database):
    incident, kit = either_database, either_database.kit("a")
    kit.visit("PM-1", 1, 2)
    assert status(kit.store).bodies_only_here == ["PM-1"]
    incident.exchange(kit)
    found = incident.status()
    assert (found.captures, found.compressed_images, found.originals) == (2, 2, 2)
    assert not kit.unsent().any
    assert status(kit.store).bodies_only_here == []
    assert incident.verify().sound
    with incident.store.reading() as ledger:
        assert (best_picture(ledger, kit.records()[0].id).pixels == eye(1)).all()


def test_only_a_receipt_clears_the_outbox_and_a_repeat_gets_it_again(either_database):
    incident, kit = either_database, either_database.kit("a")
    kit.visit("PM-1", 1)
    incident.exchange(kit, lambda message: not isinstance(message, Receipt))
    assert (incident.status().captures, kit.unsent().templates) == (1, 1)
    incident.exchange(kit)
    assert (incident.status().captures, kit.unsent().any) == (1, False)


def test_everything_arrives_once_over_a_link_that_drops_a_third(either_database):
    incident, kit, rng = either_database, either_database.kit("a"), random.Random(0)
    for n in range(1, 4):
        kit.visit(f"PM-{n}", n)
    for _ in range(100):
        incident.exchange(kit, lambda _: rng.random() > 1 / 3)
    assert not kit.unsent().any
    assert (incident.status().captures, incident.status().originals, incident.verify().sound) == (3, 3, True)


def test_alerts_go_first_then_templates_then_images_and_originals_last(incident):
    kit = incident.kit("a")
    kit.visit("PM-1", 1)
    kit.visit("PM-2", 1, seed=1)
    assert kinds(kit, incident.exchange(kit)) == [
        "match",
        "capture",
        "custody",
        "compressed",
        "compressed image",
        "capture image",
    ]


def test_a_template_fits_one_satellite_burst(incident):
    kit = incident.kit("a" * 24, operator="o" * 100)
    kit.visit("B" * 100, 1)
    assert max(len(kit.channel.seal_up(m)) for m in incident.exchange(kit) if isinstance(m, Delivery)) < 1960 - 100


def test_on_a_thin_link_originals_wait_until_an_examiner_asks(incident):
    kit = incident.kit("a", link="satellite")
    kit.visit("PM-1", 1, 2)
    incident.exchange(kit)
    assert (incident.status().compressed_images, incident.status().originals, kit.unsent().originals) == (2, 0, 2)
    with incident.store.writing() as ledger:
        assert best_picture(ledger, kit.records()[0].id).kind == "reconstruction"
        ledger.defer(ledger.write(Request(), about=kit.records()[0].id))
    incident.exchange(kit)
    assert (incident.status().originals, kit.unsent().originals) == (1, 1)


def test_a_transfer_resumes_after_both_sides_restart(either_database):
    incident, kit = either_database, either_database.kit("a", link="satellite")
    kit.visit("PM-1", 1)
    incident.exchange(kit, lambda message: not isinstance(message, Chunk) or message.start < 6400)
    kit.close(), kit.start(), incident.restart()
    resent = [message.start for message in incident.exchange(kit) if isinstance(message, Chunk) and message.data]
    assert min(resent) == 6400
    assert incident.status().compressed_images == 1


def test_a_body_taken_in_at_one_site_is_checked_offline_at_another(either_database):
    incident = either_database
    site, mortuary = incident.kit("site"), incident.kit("mortuary")
    site.visit("PM-1", 1, 2)
    assert mortuary.visit("PM-1", 1, 2, seed=1, purpose="transfer").signal is Signal.UNKNOWN
    incident.exchange(site), incident.exchange(mortuary)
    mortuary.close(), mortuary.start()
    assert mortuary.visit("PM-1", 1, 2, seed=2, purpose="release").signal is Signal.PASS


def test_the_gallery_finds_what_no_kit_could_and_tells_them(either_database):
    incident = either_database
    a, b = incident.kit("a"), incident.kit("b")
    a.visit("PM-1", 1), a.visit("PM-3", 3, 4)
    b.visit("PM-2", 1, seed=1), b.visit("PM-3", 5, 6)
    for kit in (a, b, a):
        incident.exchange(kit)
    assert incident.alerts() == [("PM-1", "PM-2"), ("PM-3", None)]
    assert [finding.what for finding in a.sheet("PM-1").findings] == ["one iris is taken in under 'PM-1' and 'PM-2'"]


@pytest.mark.parametrize("restarts", [0, 20])
def test_a_gallery_restored_from_an_old_backup_gets_the_rest_again(incident, tmp_path, restarts):
    a, b = incident.kit("a"), incident.kit("b")
    a.visit("PM-1", 1), incident.exchange(a)
    backups.back_up(incident.store, tmp_path / "backup")
    a.visit("PM-2", 2), incident.exchange(a), incident.exchange(b)
    for n in range(restarts):
        incident.restart(), a.visit(f"no eyes {n}", None), incident.exchange(a)
    incident.restore(tmp_path / "backup")
    assert incident.status().captures == 1
    b.visit("PM-3", 3)
    for kit in (b, a, a, b):
        incident.exchange(kit)
    assert (incident.status().originals, incident.verify().sound) == (3, True)
    assert incident.verify().records == len(a.records()) + len(b.records())
    assert len(a.recorder.known) == len(b.recorder.known) == 3


def test_a_forked_chain_waits_for_a_person_and_is_never_dropped(either_database, tmp_path):
    incident, kit = either_database, either_database.kit("a")
    kit.visit("PM-1", 1), kit.copy_card(tmp_path / "old card")
    kit.visit("PM-2", 2), incident.exchange(kit)
    kit.roll_back(tmp_path / "old card")
    kit.visit("PM-3", 3), kit.visit("PM-4", 4), incident.exchange(kit)
    assert (incident.status().captures, incident.status().in_quarantine, kit.unsent().any) == (2, 6, False)
    with incident.store.writing() as ledger:
        assert {held.reason for held in quarantine.held(ledger)} == {quarantine.FORK}
        quarantine.accept(ledger, quarantine.acceptable(ledger, "a"), "the card was restored", "lead")
    match_backlog(incident.gallery, incident.store)
    kit.visit("PM-5", 5), incident.exchange(kit)
    assert (incident.status().originals, incident.status().in_quarantine) == (5, 0)
    assert incident.verify().forks == ["a: the chain forks at record 4"]


def test_rotten_images_on_a_card_block_no_others(incident):
    kit = incident.kit("a")
    for n in range(1, 7):
        kit.visit(f"PM-{n}", n)
    rotten = [record.id for record in kit.records() if record.header.kind == "capture"][:5]
    with kit.store.writing() as ledger:
        ledger.db.execute(
            schema.attachments.update().where(schema.attachments.c.record.in_(rotten)).values(content=b"rot" * 9)
        )
    for _ in range(3):
        incident.exchange(kit)
    assert (incident.status().originals, kit.unsent().originals) == (1, 5)


def test_a_clock_at_1970_or_jumping_breaks_nothing(incident, monkeypatch):
    kit = incident.kit("a")
    for n, now in enumerate([0, 4e9, 5, 1.8e9], start=1):
        monkeypatch.setattr(time, "time", lambda now=now: now)
        kit.visit(f"PM-{n}", n), incident.exchange(kit)
    captures = [record for record in kit.records() if record.header.kind == "capture"]
    assert [record.details.stamp.source for record in captures] == ["unset", "gps", "unset", "gps"]
    assert (incident.status().originals, incident.verify().sound) == (4, True)

"""No record is forged or leaked."""

import secrets
from pathlib import Path

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from edgeiris.errors import EdgeIrisError, FormatError
from edgeiris.gallery.admin.erasure import erase_case
from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.casework.tables import DERIVED
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest import feed, quarantine
from edgeiris.gallery.ingest.bundles import recover_card, seed
from edgeiris.gallery.ingest.tables import chunks, rejects
from edgeiris.kit.capture.hands import operate
from edgeiris.kit.capture.signals import Signal
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.devices.mock import MockSensor
from edgeiris.kit.devices.sensor import Aim
from edgeiris.kit.uplink import outbox
from edgeiris.records import backups, schema
from edgeiris.records.events import Erasure, Void
from edgeiris.records.keys import ERASURES
from edgeiris.records.record import Context, Record
from edgeiris.records.verification import verify
from edgeiris.sync.messages import Channel, Chunk, Delivery, Pull, Receipt
from tests.incident import Incident
from tests.support import template


@pytest.fixture
def kit(incident):
    made = incident.kit("a")
    made.visit("PM-1", 1)
    return made


def delivery(record):
    return Delivery(record.signed, record.content)


def assert_kept_out(incident, caplog, sender, payload, reason):
    answer = incident.receiver.take(sender, [payload])
    assert (answer.replies, incident.verify().records, incident.status().rejected_messages) == ([], 0, 1)
    assert reason in caplog.text


def all_bytes(folder):
    return b"".join(path.read_bytes() for path in Path(folder).rglob("*") if path.is_file())


def test_an_unknown_kit_is_kept_out(incident, kit, caplog):
    assert_kept_out(
        incident, caplog, "../stranger", kit.channel.seal_up(delivery(kit.records()[0])), "not a kit of this"
    )


def test_a_kit_cannot_use_anothers_topic(incident, kit, caplog):
    incident.kit("b")
    assert_kept_out(incident, caplog, "b", kit.channel.seal_up(delivery(kit.records()[0])), "another key")


@pytest.mark.parametrize(
    ("author", "reason"), [("b", "in the name of"), ("gallery", "in the name of"), (ERASURES, "signature")]
)
def test_a_kit_cannot_write_in_anothers_name(incident, kit, caplog, author, reason):
    incident.kit("b")
    forged = Record.make(
        kit.store.keys, author, None, Erasure([]) if author == ERASURES else kit.records()[0].event, Context()
    )
    assert_kept_out(incident, caplog, "a", kit.channel.seal_up(delivery(forged)), reason)


def test_a_kit_cannot_erase(incident, kit, caplog):
    erasure = Record.make(kit.store.keys, "a", None, Erasure([]), Context())
    assert_kept_out(incident, caplog, "a", kit.channel.seal_up(delivery(erasure)), "may not send")


@pytest.mark.parametrize(("field", "reason"), [("content", "altered"), ("signed", "signature")])
def test_an_altered_record_is_kept_out(incident, kit, caplog, field, reason):
    message = delivery(kit.records()[0])
    altered = msgspec.structs.replace(message, **{field: getattr(message, field).replace(b"capture", b"custody")})
    assert_kept_out(incident, caplog, "a", kit.channel.seal_up(altered), reason)


def test_an_altered_image_is_kept_out_and_the_true_one_still_arrives(incident, kit, caplog):
    record = kit.records()[0]
    wrong = Chunk(bytes.fromhex(record.id), 0, bytes(record.header.attachment.size), last=True)
    answer = incident.receiver.take("a", map(kit.channel.seal_up, [delivery(record), wrong]))
    assert (answer.attachments, incident.status().originals, "does not match the hash" in caplog.text) == ([], 0, True)
    incident.exchange(kit)
    assert incident.status().originals == 1


def test_a_list_of_records_voids_none_of_another_kits(incident, kit):
    other, third = incident.kit("b"), incident.kit("c")
    with other.store.writing() as ledger:
        outbox.enqueue(ledger, ledger.write(Void("PM-1", [kit.records()[0].id])))
    for each in (kit, other, third, kit):
        incident.exchange(each)
    assert len(kit.recorder.known) == len(third.recorder.known) == 1
    third.visit("PM-9", 1, seed=1), incident.exchange(third)
    assert incident.alerts() == [("PM-1", "PM-9")]


def test_a_revoked_kits_records_wait_in_quarantine(incident, kit, caplog, tmp_path):
    incident.gallery.revoke("a")
    incident.exchange(kit)
    assert (incident.status().captures, incident.status().in_quarantine, "revoked" in caplog.text) == (0, 3, True)
    with pytest.raises(EdgeIrisError, match="revoked"):
        seed(incident.gallery, incident.store, "a", tmp_path / "seed")
    with incident.store.writing() as ledger:
        quarantine.accept(ledger, quarantine.acceptable(ledger, "a"), "made before the theft", "lead")
    assert incident.status().originals == 1


def test_a_forged_receipt_is_refused_even_from_a_holder_of_the_token(incident, kit):
    receipt = Receipt("0" * 12, 1, [bytes.fromhex(record.id) for record in kit.records()], [])
    for forged in (kit.channel.seal_down(receipt), Channel.to_kit(incident.gallery.keys, "b").seal_down(receipt)):
        with pytest.raises(FormatError):
            kit.channel.open_down(forged)


def test_a_replay_changes_nothing(incident, kit):
    def tables():
        with incident.store.reading() as ledger:
            kept = (schema.records, schema.attachments, chunks, rejects, *DERIVED)
            return [ledger.db.execute(table.select()).all() for table in kept]

    sent, before = incident.exchange(kit), tables()
    incident.receiver.take("a", map(kit.channel.seal_up, reversed(sent)))
    match_backlog(incident.gallery, incident.store)
    assert tables() == before


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.binary(max_size=300), st.integers(0, 3))
def test_one_bad_message_blocks_nothing(incident, kit, rubbish, depth):
    signed_rubbish = kit.store.keys.sign(b"record", rubbish)
    bad = [
        rubbish,
        b"\1" + kit.channel.cipher.seal(rubbish + b"\xc1", "a kit's message"),
        kit.channel.seal_up(Delivery(rubbish, None)),
        kit.channel.seal_up(Delivery(signed_rubbish, rubbish)),
    ][depth]
    answer = incident.receiver.take("a", [bad, kit.channel.seal_up(delivery(kit.records()[0]))])
    assert (answer.rejected, len(answer.records)) == (1, 1)


def test_exercises_and_incidents_cannot_mix(incident, kit, tmp_path, caplog):
    operate(kit.round, "PM-2", {"right": View.of(MockSensor(0).read(Aim("PM-2", "right")))})
    assert (kit.round.progress().report.signal, len(kit.recorder.known)) == (Signal.FAULT, 1)
    with Incident(tmp_path / "drill", exercise=True) as drill:
        assert_kept_out(
            incident, caplog, "a", drill.kit("a").channel.seal_up(delivery(kit.records()[0])), "another key"
        )
        with pytest.raises(EdgeIrisError, match="belongs to a of incident"):
            msgspec.structs.replace(kit.config, token=str(drill.folder / "a.token")).open_store()

    simulated = msgspec.structs.replace(kit.records()[0].event, simulated=True)
    incident.receiver.take(
        "a", [kit.channel.seal_up(delivery(record := Record.make(kit.store.keys, "a", None, simulated, Context())))]
    )
    with incident.store.writing() as ledger, pytest.raises(EdgeIrisError, match="simulated"):
        quarantine.accept(ledger, [record.id], "", "lead")


def test_a_stolen_card_shows_no_image_template_or_number(incident, kit):
    other = incident.kit("b")
    other.visit("PM-2", 2), incident.exchange(other), incident.exchange(kit)
    card = all_bytes(kit.config.data)
    assert len(kit.recorder.known) == 2
    for secret in (
        b"\x89PNG",
        b"DSI\1",
        b"PM-1",
        b"PM-2",
        b"pm-1",
        template(1).bits[:16],
        template(2).bits[:16],
        kit.store.keys.secret,
    ):
        assert secret not in card


def test_by_default_the_token_may_not_be_on_the_card(kit):
    with pytest.raises(EdgeIrisError, match="removable"):
        msgspec.structs.replace(kit.config, token_may_be_on_card=False).load_keys()


def test_a_lost_token_loses_nothing(incident, kit):
    kit.close(), Path(kit.config.token).unlink()
    taken = recover_card(incident.gallery, incident.store, Path(kit.config.data, "kit.db"))
    assert (taken.records, taken.images, incident.status().originals, incident.verify().sound) == (3, 2, 1, True)


def test_kits_get_no_images_operators_or_notes(incident):
    kit = incident.kit("a", operator="A. Person")
    kit.visit("PM-1", 1), kit.scan("EI:RELEASE-ON:A. Person knew the face", "A. Person"), incident.exchange(kit)
    with incident.store.reading() as ledger:
        page = msgspec.msgpack.encode(feed.page(ledger, Pull(None, 100_000), "b"))
    assert (b"PM-1" in page, b"release" in page, b"A. Person" in page, len(page) < 1400) == (True, True, False, True)


def test_plain_mqtt_is_refused_off_loopback(tmp_path):
    with pytest.raises(EdgeIrisError, match="must use TLS"):
        GalleryFolder.create(tmp_path / "g", "x", exercise=True, hosts=["gallery.example"], port=1883, tls=False)


@pytest.mark.parametrize("name", ["", "A", "a/b", "+", "#", "..", "gallery", "gallery.erasures", "a" * 25, "a\n", "a"])
def test_a_kit_name_must_be_new_and_safe_in_a_topic(incident, kit, name, tmp_path):
    with pytest.raises(EdgeIrisError):
        incident.gallery.add_kit(name, tmp_path / secrets.token_hex())


def test_erasure_reaches_the_kits_and_leaves_history_verifiable(either_database):
    incident = either_database
    kit, other = incident.kit("a"), incident.kit("b")
    kit.visit("PM-1", 1), kit.visit("PM-2", 2), other.visit("PM-3", 1, seed=1)
    incident.exchange(kit), incident.exchange(other)
    assert (
        erase_case(incident.gallery, incident.store, "PM-1", "postmortem", "lead") == 3
    )  # Capture, custody and match.
    incident.exchange(kit), incident.exchange(other)

    assert (incident.status().originals, incident.status().compressed_images, incident.status().alerts) == (2, 2, [])
    assert (incident.verify().sound, incident.verify().erased) == (True, 4)
    for remnant in (b"PM-1", b"pm-1", template(1).bits[:16]):
        assert remnant not in all_bytes(incident.gallery.path)
    for each in (kit, other):
        assert not each.recorder.book("PM-1").facts
        each.close(), each.start()
        assert (len(each.recorder.known), each.unsent().any) == (2, False)
    with kit.store.reading() as ledger:
        report = verify(ledger, incident.gallery.public_keys())
    assert (report.sound, report.erased, report.images) == (True, 3, 2)


@pytest.mark.parametrize("backed_up", ["before the capture", "after the capture"])
@pytest.mark.parametrize("lost", ["the database", "the whole folder"])
def test_erasure_survives_a_restore(incident, kit, tmp_path, backed_up, lost):
    if backed_up == "after the capture":
        incident.exchange(kit)
    backups.back_up(incident.store, tmp_path / "backup")
    incident.exchange(kit)
    erase_case(incident.gallery, incident.store, "PM-1", "postmortem", "lead")
    incident.exchange(kit)
    if lost == "the whole folder":
        next((incident.gallery.path / "erasures").iterdir()).unlink()
    incident.restore(tmp_path / "backup")
    if lost == "the database":
        assert incident.status().captures == 0
    incident.exchange(kit), incident.exchange(kit)
    assert (incident.status().captures, incident.verify().sound, incident.verify().erased, kit.unsent().any) == (
        0,
        True,
        3,
        False,
    )

"""Several gallery workers on one PostgreSQL database, sharing Mosquitto's messages."""

import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest

from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest.receiver import Receiver
from edgeiris.gallery.ingest.tables import runs
from edgeiris.kit.uplink import outbox
from edgeiris.kit.uplink.worker import Uplink
from edgeiris.records import schema
from edgeiris.records.database import count
from edgeiris.sync.messages import Delivery
from edgeiris.sync.profiles import LinkProfile
from tests.incident import Incident
from tests.iris.test_index import strangers
from tests.support import EDGEIRIS, eventually, mosquitto, process, refusal, run_json, template
from tools.simulated_kits import fill

KITS, EACH = 50, 4
SMALL_CHUNKS = LinkProfile(2000, 20_000, 0.3, False, 4, 8, 60)


@pytest.fixture
def shared(tmp_path, postgresql):
    with Incident(tmp_path, exercise=True, database=postgresql) as made:
        yield made


def test_two_workers_take_in_fifty_kits_while_one_is_killed(shared, tmp_path):
    bodies, stopping = iter(enumerate(strangers(KITS * EACH))), threading.Event()

    def rows(table):
        with shared.store.reading() as ledger:
            return count(ledger.db, table)

    def unsent(store):
        with store.reading() as ledger:
            return outbox.unsent_count(ledger)

    with ExitStack() as stack:
        stack.enter_context(mosquitto(shared.gallery))
        workers = []
        for name in ("first", "second"):  # The first takes the matching, and is the one to be killed.
            log = stack.enter_context((tmp_path / name).open("w"))
            workers.append(
                stack.enter_context(
                    process(*EDGEIRIS, "gallery", "run", "--shared", "--dir", shared.gallery.path, stderr=log)
                )
            )
            eventually(lambda name=name: "connected" in (tmp_path / name).read_text())
        stores = [stack.enter_context(closing(shared.config(f"kit-{n}").open_store())) for n in range(KITS)]
        for store in stores:
            fill(
                store,
                [(f"PM-{n}", stranger) for n, stranger in (next(bodies) for _ in range(EACH))],
                bytes(range(256)) * 30,
            )
        for store, body, seed in ((stores[0], "twin-1", 0), (stores[1], "twin-2", 1)):
            fill(store, [(body, template(1, seed))], b"original")
        for store in stores:
            post = Uplink(
                store,
                Path(tmp_path, f"{store.keys.name}.token"),
                SMALL_CHUNKS,
                wake := threading.Event(),
                lambda _: None,
            )
            (thread := threading.Thread(target=post.run, args=[stopping])).start()
            for undo in (thread.join, wake.set, stopping.set):
                stack.callback(undo)
        eventually(lambda: rows(runs) == 2 and rows(schema.attachments) > 10)
        workers[0].kill()
        assert rows(schema.attachments) < KITS * EACH
        eventually(lambda: not any(map(unsent, stores)) and not shared.status().awaiting_matching, 600)
    found, verified = shared.status(), shared.verify()
    assert (found.captures, found.originals, found.in_quarantine, verified.sound) == (
        KITS * EACH + 2,
        KITS * EACH + 2,
        0,
        True,
    )
    assert [{alert.body, alert.other} for alert in found.alerts] == [{"twin-1", "twin-2"}]


def test_a_matching_pair_that_reaches_two_workers_at_the_same_moment_is_found(shared):
    together = threading.Barrier(2)

    def deliver(kit):
        def payloads():
            yield from (kit.channel.seal_up(Delivery(record.signed, record.content)) for record in kit.records())
            together.wait(60)  # Both transactions are open, and neither can see the other's capture.

        Receiver(shared.gallery, shared.store).take(kit.name, payloads())
        match_backlog(shared.gallery, shared.store)

    kits = shared.kit("a"), shared.kit("b")
    for seed, kit in enumerate(kits):
        kit.visit(f"PM-{seed}", 1, seed=seed)
    for thread in [thread for kit in kits if not (thread := threading.Thread(target=deliver, args=[kit])).start()]:
        thread.join()
    match_backlog(shared.gallery, shared.store)
    assert shared.alerts() == [("PM-0", "PM-1")]


def test_an_incident_moves_to_postgresql_and_carries_on(incident, postgresql):
    kit, where = incident.kit("a"), ("--dir", incident.gallery.path)
    kit.visit("PM-1", 1), incident.exchange(kit)
    assert "cannot use the PostgreSQL database" in refusal("gallery", "move", postgresql + "_absent", *where)
    assert run_json("gallery", "move", postgresql, *where) == {"records": 3}
    incident.lose_database()
    incident.gallery = GalleryFolder(incident.gallery.path)
    incident.restart()
    other = incident.kit("b")
    other.visit("PM-2", 1, seed=1), incident.exchange(other), incident.exchange(kit)
    assert (incident.status().originals, incident.alerts(), incident.verify().sound) == (
        2,
        [("PM-1", "PM-2")],
        True,
    )
    assert not list(incident.gallery.path.glob("gallery.db*"))


@pytest.mark.parametrize("mishap", ["deleted", "stale", "garbled"])
def test_the_gallerys_index_is_only_a_cache(incident, tmp_path, mishap):
    kit, index = incident.kit("a"), incident.gallery.index_folder("postmortem")
    kit.visit("PM-1", 1), incident.exchange(kit)
    stale = (index / "index.json").read_bytes()
    kit.round.act("void"), kit.visit("PM-2", 2), incident.exchange(kit)
    if mishap == "deleted":
        (index / "index.rows").unlink()
    else:
        (index / "index.json").write_bytes(stale if mishap == "stale" else b"{")
    other = incident.kit("b")
    other.visit("PM-3", 1, 2, seed=1), incident.exchange(other)
    assert incident.alerts() == [("PM-2", "PM-3")]

"""A gallery and its kits with no broker between them, so that a test decides what each message's fate is."""

import itertools
import shutil
import time
from contextlib import ExitStack, closing
from pathlib import Path

from edgeiris.cases.sheet import Sheet
from edgeiris.demo.broker import free_port
from edgeiris.gallery.admin.erasure import open_store
from edgeiris.gallery.admin.status import status
from edgeiris.gallery.casework import examining
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.casework.rebuilding import rebuild
from edgeiris.gallery.casework.tables import DERIVED, candidates, eyes
from edgeiris.gallery.casework.tasks import queue
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest import feed
from edgeiris.gallery.ingest.receiver import Receiver
from edgeiris.iris.calibration import packaged_calibration
from edgeiris.kit.capture.hands import operate, press
from edgeiris.kit.capture.recorder import Recorder
from edgeiris.kit.capture.round import Round
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.config import Config
from edgeiris.kit.status import Unsent
from edgeiris.kit.uplink.compression import compress_next
from edgeiris.kit.uplink.courier import Courier
from edgeiris.records import backups
from edgeiris.records.record import Context
from edgeiris.records.schema import records
from edgeiris.records.times import Time
from edgeiris.records.verification import verify
from edgeiris.sync.messages import Channel
from tests.support import view

CLOCK = itertools.count(step=10_000)  # Each exchange comes long after the last, so all retries are due.


class Kit:
    def __init__(self, config):
        self.config = config
        self.start()

    def start(self):
        self.store = self.config.open_store()
        self.name, self.channel = self.store.keys.name, Channel.of_kit(self.store.keys)
        self.recorder = Recorder(self.store, packaged_calibration(), 0)
        self.round = Round(self.recorder, self.config, lambda: Context(time=Time(time.time(), "gps")))
        self.courier = Courier(self.store, self.config.profile)

    def close(self):
        self.store.close()

    def visit(self, body, right, left=None, *, seed=0, purpose="intake", hours=10):
        eyes = {side: view(identity, seed) for side, identity in (("right", right), ("left", left)) if identity}
        report = operate(self.round, body, eyes, purpose, hours)
        while compress_next(self.store, 0.3):
            pass
        return report

    def scan(self, *barcodes):
        for text in barcodes:
            self.round.scan(text)
        return self.round.progress().report

    def show(self, identity, seed=0):
        """Press the button with the camera on an eye."""
        press(self.round, identity if isinstance(identity, View) else view(identity, seed))
        return self.round.progress()

    def restart(self):
        self.close()
        self.start()

    def settings_file(self):
        path = Path(f"{self.config.data}.toml")
        path.write_text(f'token = "{self.config.token}"\ndata = "{self.config.data}"\ntoken_may_be_on_card = true')
        return path

    def sheet(self, body):
        book = self.recorder.book(body)
        return Sheet.of(book, book.case(body))

    def unsent(self):
        with self.store.reading() as ledger:
            return Unsent.count(ledger)

    def records(self, apart_from=()):
        with self.store.reading() as ledger:
            return list(ledger.select(records.c.id.not_in(apart_from)))

    def copy_card(self, copy):
        self.close()
        shutil.copytree(self.config.data, copy)
        self.start()

    def roll_back(self, copy):
        self.close()
        shutil.rmtree(self.config.data)
        shutil.copytree(copy, self.config.data)
        self.start()


class Incident(ExitStack):
    def __init__(self, folder, *, exercise=False, tls=True, database=""):
        super().__init__()
        if not (path := folder / "gallery").exists():
            made = GalleryFolder.create(path, "Test", exercise=exercise, hosts=["127.0.0.1"], port=free_port(), tls=tls)
            made.change_settings(database=database)
        self.folder, self.gallery = folder, GalleryFolder(path)
        self.restart()

    def restart(self):
        self.store = self.enter_context(closing(open_store(self.gallery)))
        self.receiver = Receiver(self.gallery, self.store)

    def config(self, name, **settings):
        self.gallery.add_kit(name, token := self.folder / f"{name}.token")
        return Config(str(token), str(self.folder / name), token_may_be_on_card=True, **settings)

    def kit(self, name, **settings):
        return self.enter_context(closing(Kit(self.config(name, **settings))))

    def exchange(self, kit, passes=lambda message: True):
        """Talk until the kit falls silent. Returns what it sent; `passes` decides what arrives, either way."""
        now, sent = next(CLOCK), []
        for _ in range(200):
            if not (messages := list(kit.courier.messages(now))):
                return sent
            sent += messages
            answer = self.receiver.take(kit.name, [kit.channel.seal_up(m) for m in messages if passes(m)])
            match_backlog(self.gallery, self.store)
            replies = answer.replies
            if answer.pull:
                with self.store.reading() as ledger:
                    replies += filter(None, [feed.page(ledger, answer.pull, kit.name)])
            sealed = [self.receiver.channel(kit.name).seal_down(reply) for reply in replies if passes(reply)]
            kit.recorder.learn(kit.courier.receive([kit.channel.open_down(reply) for reply in sealed], now))
        raise AssertionError("the exchange never ended")

    def status(self):
        with self.store.reading() as ledger:
            return status(self.gallery, ledger)

    def sync(self, *kits):
        """Until all hold the same records."""
        for kit in (*kits, *kits):
            self.exchange(kit)

    def alerts(self):
        return [(alert.body, alert.other) for alert in self.status().alerts]

    def queue(self):
        with self.store.reading() as ledger:
            return queue(ledger)

    def book(self, *numbers):
        with self.store.reading() as ledger:
            return Cases(ledger, self.gallery.calibration).book(numbers)

    def mend(self, wanted):
        with self.store.writing() as ledger:
            record = examining.mend(Cases(ledger, self.gallery.calibration), wanted, "examiner")
        match_backlog(self.gallery, self.store)
        return record

    def derived(self):
        """The records, and every derived table but the ranked candidates, less what only orders its rows."""
        with self.store.reading() as ledger:
            rows = {
                table.name: set(ledger.db.execute(table.select()))
                for table in (records, *DERIVED)
                if table not in (eyes, candidates)
            }
            return rows | {"eyes": {row[1:] for row in ledger.db.execute(eyes.select().where(eyes.c.key != ""))}}

    def rebuild(self):
        rebuild(self.gallery, self.store)
        match_backlog(self.gallery, self.store)

    def sheet(self, body):
        with self.store.reading() as ledger:
            return Sheet.of(*Cases(ledger, self.gallery.calibration).open(body))

    def decide(self, pair, outcome):
        with self.store.writing() as ledger:
            examining.give_opinion(
                Cases(ledger, self.gallery.calibration), pair, "decision", outcome, "Teeth.", "board"
            )
        match_backlog(self.gallery, self.store)

    def verify(self):
        with self.store.reading() as ledger:
            return verify(ledger, self.gallery.public_keys())

    def lose_database(self):
        self.store.close()
        for path in self.gallery.path.glob("gallery.db*"):
            path.unlink()

    def restore(self, backup):
        self.lose_database()
        with closing(self.gallery.open_store()) as store:
            backups.restore(store, backup)
        self.restart()
        match_backlog(self.gallery, self.store)

"""The gallery's side of the exchange: check what a kit sent, commit it, and only then give a receipt."""

import logging
import secrets
import time
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import get_args

import sqlalchemy as sa

from edgeiris.errors import FormatError
from edgeiris.gallery.admin import erasure
from edgeiris.gallery.casework.hits import note_images
from edgeiris.gallery.folder import GalleryFolder, Kit
from edgeiris.gallery.ingest import quarantine
from edgeiris.gallery.ingest.chunks import assemble, keep_chunk
from edgeiris.gallery.ingest.tables import contacts, runs
from edgeiris.records.database import count, lock, upsert
from edgeiris.records.events import Erasure, KitEvent, kind_of
from edgeiris.records.keys import ERASURES
from edgeiris.records.record import Record
from edgeiris.records.store import Ledger, Store
from edgeiris.sync.messages import Channel, Chunk, Delivery, Down, Hello, Missing, Pull, Receipt, Up, Welcome

log = logging.getLogger(__name__)
KIT_KINDS = {kind_of(event) for event in get_args(KitEvent)}


@dataclass
class Answer:
    """What one batch from one kit calls for."""

    records: list[bytes] = field(default_factory=list)
    attachments: list[bytes] = field(default_factory=list)
    replies: list[Down] = field(default_factory=list)
    pull: Pull | None = None
    rejected: int = 0
    erased: bool = False


class Receiver:
    """One run of one worker. Its receipts are numbered, which lets a kit tell what a restore has undone."""

    def __init__(self, gallery: GalleryFolder, store: Store) -> None:
        self._gallery, self._store, self._serial = gallery, store, 0
        self._channels: dict[str, Channel] = {}
        with store.reading() as ledger:
            self._run = f"{count(ledger.db, runs):05x}{secrets.token_hex(4)[:7]}"

    def channel(self, kit: str) -> Channel:
        """The envelope for one registered kit."""
        if kit not in self._channels:
            self._channels[kit] = Channel.to_kit(self._gallery.keys, kit)
        return self._channels[kit]

    def take(self, name: str, payloads: Iterable[bytes]) -> Answer:
        """Handle a kit's messages in one transaction. A bad one is set aside, and the rest go on."""
        kit, answer = self._gallery.kit(name), Answer()
        with self._store.writing() as ledger:
            lock(ledger.db, f"kit {name}")
            for payload in payloads:
                try:
                    if kit is None:
                        raise FormatError("the sender is not a kit of this incident")
                    self._handle(ledger, name, kit, self.channel(name).open_up(payload), answer)
                except FormatError as error:
                    quarantine.reject(ledger, name, payload, str(error))
                    answer.rejected += 1
            note_images(ledger, [record.hex() for record in answer.attachments])
            if answer.records or answer.attachments:
                self._serial += 1
                upsert(ledger.db, runs, run=self._run, serial=self._serial)
                answer.replies.insert(0, Receipt(self._run, self._serial, answer.records, answer.attachments))
        if answer.erased:
            self._store.database.scrub()
        return answer

    def _handle(self, ledger: Ledger, name: str, kit: Kit, message: Up, answer: Answer) -> None:
        match message:
            case Delivery():
                self._take_record(ledger, name, kit, Record(message.signed, message.content), answer)
            case Chunk():
                _take_chunk(ledger, name, message, answer)
            case Hello():
                upsert(ledger.db, contacts, kit=name, heard=int(time.time()), unsent=message.unsent)
                named = sa.select(runs).where(runs.c.run.in_([run for run, _ in message.marks]))
                held = {row.run: row.serial for row in ledger.db.execute(named)}
                short = [(run, held.get(run, 0)) for run, serial in message.marks if held.get(run, 0) < serial]
                latest = ledger.head(name)
                answer.replies.append(Welcome(short, bytes.fromhex(latest.id) if latest else None))
            case Pull():
                answer.pull = message

    def _take_record(self, ledger: Ledger, name: str, kit: Kit, record: Record, answer: Answer) -> None:
        returned = record.header.author == ERASURES
        if not returned and (record.header.author != name or record.header.kind not in KIT_KINDS):
            raise FormatError(
                f"a kit may not send a {record.header.kind!r} record in the name of {record.header.author!r}"
            )
        record.check(self._gallery.keys.incident.id, self._gallery.keys.public_key if returned else kit.public_key)
        if not ledger.header_only(record.id):
            if record.content is None and not ledger.is_erased(record.id, record.header.about):
                return  # The erasure that explains it has yet to come back.
            if isinstance(record.event, Erasure):
                ledger.add(record)
                erasure.apply(self._gallery, ledger, record)
                answer.erased = True
            else:
                quarantine.admit(ledger, record, revoked=kit.revoked)
        answer.records.append(bytes.fromhex(record.id))


def _take_chunk(ledger: Ledger, name: str, chunk: Chunk, answer: Answer) -> None:
    record = ledger.header_only(chunk.record.hex())
    if record is None:
        if chunk.last:
            answer.replies.append(Missing(chunk.record, None))
        return
    attached = record.header.attachment
    if record.header.author != name or attached is None or chunk.start + len(chunk.data) > attached.size:
        raise FormatError(f"the chunk is no part of record {record.id}")
    if ledger.has_attachment(record.id) or ledger.is_erased(record.id, record.header.about):
        if chunk.last:
            answer.attachments.append(chunk.record)
    elif not chunk.last:
        keep_chunk(ledger, chunk)
    elif ranges := assemble(ledger, record, chunk):
        answer.replies.append(Missing(chunk.record, ranges))
    else:
        answer.attachments.append(chunk.record)

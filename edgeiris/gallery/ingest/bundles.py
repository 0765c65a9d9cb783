"""Records that are carried to the gallery: in a bundle, or on the card of a kit whose token is lost."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import get_args

import msgspec
import sqlalchemy as sa

from edgeiris.errors import InvalidValueError, StorageError
from edgeiris.gallery.casework.matcher import match_backlog
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.gallery.ingest import feed
from edgeiris.gallery.ingest.receiver import Receiver
from edgeiris.parallel import batches
from edgeiris.records.database import Database, scratch_copy
from edgeiris.records.schema import records
from edgeiris.records.store import Store, read_setting
from edgeiris.sync.bundles import read_bundle, write_bundle
from edgeiris.sync.messages import MAX_CHUNK_BYTES, Channel, Cursor, Down, Pull
from edgeiris.sync.parts import Part, PartName, messages_of


@dataclass
class Taken:
    """What the gallery now holds of a bundle or a card, whether or not it had it before."""

    kit: str
    records: int = 0
    images: int = 0
    rejected: int = 0


@dataclass
class _Replies:
    messages: list[Down] = field(default_factory=list)
    cursor: Cursor = None


def take_bundle(gallery: GalleryFolder, store: Store, bundle: Path, reply: Path) -> Taken:
    """Take in a kit's bundle, and write the bundle of receipts and facts to carry back."""
    with read_bundle(bundle, gallery.keys.incident.id, "up") as opened:
        taken, replies = _take(gallery, store, opened.kit, opened)
    _write_reply(gallery, store, taken.kit, reply, replies)
    opened.check_whole()
    return taken


def seed(gallery: GalleryFolder, store: Store, kit: str, path: Path) -> None:
    """Write a bundle of all that a kit should know, its own earlier captures included."""
    if gallery.known_kit(kit).revoked:
        raise InvalidValueError(f"{kit} is revoked, so it gets no templates")
    _write_reply(gallery, store, kit, path, _Replies())


def recover_card(gallery: GalleryFolder, store: Store, card: Path) -> Taken:
    """Take in every record from a kit's database, with the gallery's keys in place of the token."""
    if not card.is_file():
        raise StorageError(f"there is no kit's database at {card}")
    with scratch_copy(card) as copy:
        with closing(Database(copy)) as database, database.reading() as db:
            kit = read_setting(db, "owner") or ""
        gallery.known_kit(kit)
        stand_in = msgspec.structs.replace(gallery.keys, name=kit, secret=gallery.keys.secret_of(kit))
        with closing(Store(copy, stand_in)) as found, found.reading() as ledger:
            held = ledger.db.scalars(sa.select(records.c.id).order_by(records.c.position)).all()
            parts = (Part(record, name) for name in get_args(PartName) for record in held)
            messages = (message for part in parts for message in messages_of(ledger, part))
            return _take(gallery, store, kit, map(Channel.of_kit(stand_in).seal_up, messages))[0]


def _take(gallery: GalleryFolder, store: Store, kit: str, payloads: Iterable[bytes]) -> tuple[Taken, _Replies]:
    gallery.known_kit(kit)
    receiver, taken, replies = Receiver(gallery, store), Taken(kit), _Replies()
    for batch in batches(payloads, 64):
        answer = receiver.take(kit, batch)
        taken.records += len(answer.records)
        taken.images += len(answer.attachments)
        taken.rejected += answer.rejected
        replies.messages += answer.replies
        if answer.pull:
            replies.cursor = answer.pull.cursor
    match_backlog(gallery, store)
    return taken, replies


def _write_reply(gallery: GalleryFolder, store: Store, kit: str, path: Path, replies: _Replies) -> None:
    def messages() -> Iterator[Down]:
        yield from replies.messages
        cursor = replies.cursor
        with store.reading() as ledger:
            while not revoked and (page := feed.page(ledger, Pull(cursor, MAX_CHUNK_BYTES, own_too=True), kit)):
                yield page
                cursor = page.cursor

    revoked, channel = gallery.known_kit(kit).revoked, Channel.to_kit(gallery.keys, kit)
    write_bundle(path, gallery.keys.incident.id, kit, "down", map(channel.seal_down, messages()))

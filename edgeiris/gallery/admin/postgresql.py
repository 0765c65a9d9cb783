"""Moving an incident to PostgreSQL."""

from contextlib import closing

from edgeiris.errors import StorageError
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.records.database import copy_tables, count
from edgeiris.records.schema import records
from edgeiris.records.store import Store
from edgeiris.records.verification import verify


def move(gallery: GalleryFolder, store: Store, url: str) -> int:
    """The settings change only once the copy verifies exactly as the original does. Returns the record count."""
    with gallery.stopped():
        with closing(Store(url, gallery.keys)) as target:
            with store.reading() as old, target.writing() as new:
                if count(new.db, records):
                    raise StorageError(f"{target.database.name} holds records already; nothing was copied over them")
                copied = copy_tables(old.db, new.db)
            with store.reading() as old, target.reading() as new:
                before, after = (verify(ledger, gallery.public_keys()) for ledger in (old, new))
        if (before.records, before.images, set(before.faults)) != (after.records, after.images, set(after.faults)):
            raise StorageError("the copy does not match the original, so the gallery stays where it is")
        gallery.change_settings(database=url)
    return copied

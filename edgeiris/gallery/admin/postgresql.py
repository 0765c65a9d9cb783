"""Moving an incident to PostgreSQL."""

from contextlib import closing

from edgeiris.errors import StorageError
from edgeiris.files import sole_holder
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.records.store import Store
from edgeiris.records.verification import verify


def move(gallery: GalleryFolder, store: Store, url: str) -> int:
    """The settings change only once the copy verifies exactly as the original does. Returns the record count."""
    with sole_holder(gallery.matcher_lock) as stopped:
        if not stopped:
            raise StorageError("the gallery is running; stop it, and kits will keep their records meanwhile")
        with closing(Store(url, gallery.keys)) as target:
            copied = store.database.copy_to(target.database)
            with store.reading() as old, target.reading() as new:
                before, after = (verify(ledger, gallery.public_keys()) for ledger in (old, new))
        if (before.records, before.images, set(before.faults)) != (after.records, after.images, set(after.faults)):
            raise StorageError("the copy does not match the original, so the gallery stays where it is")
        gallery.change_settings(database=url)
    return copied

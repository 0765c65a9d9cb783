"""USB bundles, out and in. These work whether or not the daemon is running."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from edgeiris.errors import FormatError
from edgeiris.kit.uplink import outbox
from edgeiris.kit.uplink.compression import compress_next
from edgeiris.kit.uplink.courier import Courier
from edgeiris.records.store import Store
from edgeiris.sync.bundles import read_bundle, write_bundle
from edgeiris.sync.messages import Channel
from edgeiris.sync.profiles import LinkProfile


@dataclass(frozen=True)
class Imported:
    """What a bundle from the gallery changed."""

    news: int
    unsent: int


def export_bundle(store: Store, profile: LinkProfile, path: Path) -> int:
    """Write all that has no receipt, originals too, and return how many parts that is. Nothing is cleared."""
    while compress_next(store, profile.bpp):
        pass
    keys, greeting = store.keys, Courier(store, profile).greeting()
    with store.reading() as ledger:
        messages = chain(greeting, outbox.all_messages(ledger))
        write_bundle(path, keys.incident.id, keys.name, "up", map(Channel.of_kit(keys).seal_up, messages))
        return outbox.unsent_count(ledger)


def import_bundle(store: Store, profile: LinkProfile, path: Path) -> Imported:
    """Take in receipts and news."""
    channel, courier, news = Channel.of_kit(store.keys), Courier(store, profile), 0
    with read_bundle(path, store.keys.incident.id, "down") as bundle:
        if bundle.kit != store.keys.name:
            raise FormatError(f"{path} is for {bundle.kit!r}, and this kit is {store.keys.name!r}")
        for payload in bundle:
            news += len(courier.receive([channel.open_down(payload)], now=0))
        bundle.check_whole()
    with store.reading() as ledger:
        return Imported(news, outbox.unsent_count(ledger))

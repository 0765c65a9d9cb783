"""What a thief would find on the card, and a listener on the cable."""

import base64
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import closing

from edgeiris.records.events import Capture
from edgeiris.records.keys import Credentials
from edgeiris.records.store import Store
from tools.boot.disks import call
from tools.boot.site import GALLERY_ADDRESS, KIT_ADDRESS, Site

_PIECE = 24


def on_the_card(site: Site) -> tuple[list[str], int]:
    """The secrets that are in the clear anywhere on the raw card, used or free, and how many were looked for."""
    control = b"LABEL=EI-TOKEN /media/edgeiris-token"  # It is there, so a search that misses it is blind.
    secrets = {control: "the control", **dict(_secrets(site))}
    (patterns := site.folder / "patterns").write_bytes(b"\n".join(secrets))
    search = ["grep", "--text", "--only-matching", "--fixed-strings", "--file", str(patterns), str(site.kit.card)]
    found = subprocess.run(search, env={"LC_ALL": "C"}, stdout=subprocess.PIPE, check=True).stdout.split(b"\n")
    names = {secrets[piece] for piece in found if piece}
    names.remove("the control")
    return sorted(names), len(secrets) - 1


def on_the_cable(site: Site) -> tuple[list[str], int]:
    """The kit's packets to anything but its broker, and how many went to the broker."""
    broker = f"dst host {GALLERY_ADDRESS} and tcp dst port 8883"

    def packets(which: str) -> list[str]:
        # The emulator is killed in mid-write, so tcpdump may complain of the last packet.
        read = (["tcpdump", "-nr", str(file), f"ether src 52:54:00:00:00:02 and {which}"] for file in site.captures)
        printed = (subprocess.run(command, capture_output=True, text=True, check=False).stdout for command in read)
        return "".join(printed).splitlines()

    looking_for_the_gallery = f"arp and (arp dst host {GALLERY_ADDRESS} or arp dst host {KIT_ADDRESS})"
    return packets(f"not ({broker}) and not ({looking_for_the_gallery})"), len(packets(broker))


def _secrets(site: Site) -> Iterator[tuple[bytes, str]]:
    keys = Credentials.load(site.kit.folder / "token/kit.token")
    yield keys.console_password.encode(), "the phone page's password"
    yield keys.tls_identity.split("PRIVATE KEY-----\n")[1][52:64].encode(), "the TLS key"
    for name, key in (("the signing key", keys.signing_key), ("the secret", keys.secret)):
        yield from ((form, name) for form in (_piece(key), key.hex().encode(), base64.b64encode(key)))
    # The records say what else to look for. They are read from a copy, since opening a card can change it.
    shutil.rmtree(copy := site.folder / "copy", ignore_errors=True)
    copy.mkdir()
    call("debugfs", "-R", f"rdump /var/lib/edgeiris-kit {copy}", site.kit.card)
    with closing(Store(copy / "edgeiris-kit/kit.db", keys)) as store, store.reading() as ledger:
        for record in ledger.select():
            if isinstance(event := record.event, Capture):
                yield from ((form.encode(), event.body) for form in (event.body, event.body.lower()))
                for kind, content in (("template", event.template), ("image", ledger.attachment(record.id))):
                    assert content
                    yield _piece(content), f"the {kind} of {record.id}"


def _piece(content: bytes) -> bytes:
    """The most varied stretch that has no line break, as grep needs."""
    starts = range(0, len(content) - _PIECE + 1, 1 + len(content) // 500)
    return max((max(content[at : at + _PIECE].split(b"\n"), key=len) for at in starts), key=lambda run: len(set(run)))

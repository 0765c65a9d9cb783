"""Mosquitto's configuration for one incident."""

import getpass
from pathlib import Path

from cryptography.hazmat.primitives.serialization import Encoding

from edgeiris.files import write_durably
from edgeiris.records.keys import GALLERY, Broker
from edgeiris.sync.certificates import Identity
from edgeiris.sync.link import topic
from edgeiris.sync.messages import MAX_MESSAGE_BYTES

_COMMON = """\
# Written by edgeiris. Start it with: mosquitto -c {folder}/mosquitto.conf
user {user}
max_packet_size {packet_bytes}
set_tcp_nodelay true
# Receipts make delivery safe, so the broker keeps nothing.
persistence false
retain_available false
"""
_TLS = """\
listener {port}
cafile {folder}/authority.pem
certfile {folder}/server.pem
keyfile {folder}/server.pem
require_certificate true
use_identity_as_username true
allow_anonymous false
acl_file {folder}/access.acl
"""
_PLAIN = """\
listener {port} 127.0.0.1
allow_anonymous true
"""


def write_broker_files(folder: Path, incident: str, broker: Broker, authority: Identity, server: Identity) -> None:
    """Each kit may write its own `up` topic and read its own `down` topic, and nothing else."""
    rules = (
        f"user {GALLERY}",
        f"topic read {topic(incident, '+', 'up')}",
        f"topic write {topic(incident, '+', 'down')}",
        f"pattern write {topic(incident, '%u', 'up')}",
        f"pattern read {topic(incident, '%u', 'down')}",
    )
    configuration = (_COMMON + (_TLS if broker.tls else _PLAIN)).format(
        folder=folder.resolve(), user=getpass.getuser(), port=broker.port, packet_bytes=MAX_MESSAGE_BYTES + 1000
    )
    for name, content in {
        "mosquitto.conf": configuration.encode(),
        "access.acl": "\n".join([*rules, ""]).encode(),
        "authority.pem": authority.certificate.public_bytes(Encoding.PEM),
        "server.pem": server.pem,
    }.items():
        write_durably(folder / name, content, replace=True)

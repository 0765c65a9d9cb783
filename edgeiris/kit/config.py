"""kit.toml, the kit's one configuration file. docs/kit.md describes each setting."""

import os
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from edgeiris.errors import InvalidValueError
from edgeiris.files import read_settings
from edgeiris.iris.template import Spectrum
from edgeiris.records.events import Label
from edgeiris.records.keys import GALLERY, Credentials
from edgeiris.records.store import Store
from edgeiris.sync.profiles import PROFILES, LinkProfile, ProfileName

DEFAULT_PATH = Path("/etc/edgeiris/kit.toml")
Pin = Annotated[int, Meta(ge=0, le=27)]
Port = Annotated[int, Meta(ge=0, le=65535)]
Seconds = Annotated[float, Meta(gt=0, le=600)]


class SensorConfig(Struct, frozen=True):
    """Where frames come from."""

    type: Literal["irishield", "v4l2", "folder", "mock"] = "irishield"
    path: str = ""  # The IriShield's serial port if it is not on USB, a V4L2 device, or the folder to watch.
    library: str = "libIddk2000.so"
    abi: Literal["auto", "old", "new"] = "auto"
    baud: Literal[57600, 115200, 230400, 460800, 500000, 576000] = 115200
    spectrum: Spectrum | None = None  # Of a V4L2 camera or a folder. The IriShield's is known.
    burst_seconds: Seconds = 4.0
    hang_seconds: Seconds = 8.0
    settle_seconds: Seconds = 10.0


class ReaderConfig(Struct, frozen=True):
    """A barcode reader or a GPS receiver. One with no path is not fitted."""

    path: str = ""
    baud: Annotated[int, Meta(gt=0)] = 9600


class PanelConfig(Struct, frozen=True):
    """GPIO pins, by Broadcom number."""

    fitted: bool = False
    button: Pin = 17
    buzzer: Pin = 18
    green: Pin = 22
    amber: Pin = 23
    red: Pin = 24


class ConsoleConfig(Struct, frozen=True):
    """The phone page. Port 0 turns it off. Off loopback it is served over TLS."""

    host: str = "127.0.0.1"
    port: Port = 0


class Config(Struct, frozen=True):
    """Everything that can be set."""

    token: str = "/media/edgeiris-token/kit.token"
    data: str = "/var/lib/edgeiris-kit"
    token_may_be_on_card: bool = False
    link: ProfileName = "cellular"
    broker_host: str = ""  # In place of the token's.
    broker_port: Port = 0
    operator: Label = ""
    disaster_time: Annotated[datetime, Meta(tz=True)] | None = None
    thresholds: str = ""
    segmenter: Literal["onnx", "tflite"] = "onnx"
    reserve_megabytes: Annotated[int, Meta(ge=0)] = 64
    sensor: SensorConfig = SensorConfig()
    barcode: ReaderConfig = ReaderConfig()
    gps: ReaderConfig = ReaderConfig()
    panel: PanelConfig = PanelConfig()
    console: ConsoleConfig = ConsoleConfig()

    @property
    def profile(self) -> LinkProfile:
        """How the link is driven."""
        return PROFILES[self.link]

    @property
    def store_file(self) -> Path:
        """The kit's database."""
        return Path(self.data, "kit.db")

    @property
    def control_socket(self) -> Path:
        """Where a running daemon listens for `kit capture`."""
        return Path(self.data, "control")

    @property
    def daemon_lock(self) -> Path:
        """Held by a running daemon."""
        return Path(self.data, "daemon.lock")

    @property
    def card(self) -> Path:
        """A folder on the disk that holds the records, even before theirs has been made."""
        data = Path(self.data).absolute()
        return next(folder for folder in (data, *data.parents) if folder.exists())

    def load_keys(self) -> Credentials:
        """Read the token, unless a thief would get it with the card."""
        token = Path(self.token)
        if not os.access(token, os.F_OK):  # `Path.exists` raises where the stick is awaited by an automount.
            raise InvalidValueError(f"there is no token at {token}; plug it in, or make one with `gallery add-kit`")
        keys = Credentials.load(token)
        if keys.name == GALLERY:
            raise InvalidValueError(f"{token} holds the gallery's keys, which must never be on a kit")
        if token.stat().st_dev == self.card.stat().st_dev and not (keys.incident.exercise or self.token_may_be_on_card):
            raise InvalidValueError(f"{token} is on the same disk as the evidence; keep it on a removable token")
        host, port = self.broker_host or keys.broker.host, self.broker_port or keys.broker.port
        return msgspec.structs.replace(keys, broker=msgspec.structs.replace(keys.broker, host=host, port=port))

    def open_store(self) -> Store:
        """The kit's records."""
        return Store(self.store_file, self.load_keys())


def load_config(path: Path | None, **overrides: object) -> Config:
    """From a file, or from the usual place, or all defaults."""
    config = read_settings(path or DEFAULT_PATH, Config) if path or DEFAULT_PATH.exists() else Config()
    return msgspec.structs.replace(config, **overrides)

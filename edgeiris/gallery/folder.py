"""A gallery's folder: its keys, settings and kits. These live outside the database, so a restore leaves them be."""

import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

import msgspec
from cryptography.hazmat.primitives.serialization import Encoding

from edgeiris.errors import InvalidValueError, StorageError
from edgeiris.files import read_settings, sole_holder, write_durably, write_settings
from edgeiris.gallery.admin.accounts import Accounts
from edgeiris.gallery.admin.broker_setup import write_broker_files
from edgeiris.iris.calibration import Calibration, load_calibration
from edgeiris.records.keys import ERASURES, GALLERY, Broker, Credentials, Incident, Key
from edgeiris.records.record import checked_label
from edgeiris.records.store import Store
from edgeiris.sync.certificates import Identity
from edgeiris.sync.link import check_broker

KIT_NAME = re.compile(r"[a-z0-9][a-z0-9-]{0,23}")


class Workbench(msgspec.Struct, frozen=True):
    """Where the workbench listens. Off loopback it is served over TLS."""

    host: str = "127.0.0.1"
    port: Annotated[int, msgspec.Meta(ge=0, le=65535)] = 8080


class Settings(msgspec.Struct, frozen=True):
    """gallery.toml."""

    broker: Broker  # As the gallery reaches it.
    broker_for_kits: Broker  # As new tokens name it.
    database: str = ""  # A PostgreSQL URL, or nothing for SQLite in this folder.
    thresholds: str = ""  # A calibration file, or nothing for the packaged one.
    workbench: Workbench = Workbench()


class Kit(msgspec.Struct, frozen=True):
    """kits/NAME.toml."""

    version: Literal[1]
    public_key: Key
    revoked: bool = False


@dataclass(frozen=True)
class GalleryFolder:
    """All paths and keys of one incident's gallery."""

    path: Path

    @classmethod
    def create(
        cls, folder: Path, name: str, *, exercise: bool, hosts: Sequence[str], port: int, tls: bool = True
    ) -> Self:
        """Make a new incident. Kits will reach its broker at the first of `hosts`."""
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InvalidValueError(f"{folder} is not empty; a new incident needs a new folder")
        incident = Incident(secrets.token_hex(4), checked_label(name, "incident's name"), exercise)
        settings = Settings(Broker("localhost", port, tls), Broker(hosts[0], port, tls))
        check_broker(settings.broker_for_kits)
        authority = Identity.authority(f"edgeiris incident {incident.id}")
        server = authority.issue("server", [*hosts, "localhost", "127.0.0.1"])
        keys = Credentials(
            version=1,
            name=GALLERY,
            signing_key=secrets.token_bytes(32),
            secret=secrets.token_bytes(32),
            gallery_key=bytes(32),
            authority=authority.certificate.public_bytes(Encoding.DER),
            tls_identity=authority.issue(GALLERY).pem.decode(),
            incident=incident,
            broker=settings.broker,
        )
        gallery = cls(folder)
        write_settings(gallery.settings_file, settings)
        folder.chmod(0o700)
        msgspec.structs.replace(keys, gallery_key=keys.public_key).save(gallery.keys_file)
        write_durably(gallery.authority_file, authority.pem)
        write_broker_files(gallery.broker_folder, incident.id, settings.broker, authority, server)
        return gallery

    @property
    def settings_file(self) -> Path:
        """The one file to edit."""
        return self.path / "gallery.toml"

    @property
    def keys_file(self) -> Path:
        """Without this, nothing in the incident can be read."""
        return self.path / "keys" / "gallery.key"

    @property
    def authority_file(self) -> Path:
        """Issues certificates."""
        return self.path / "keys" / "authority.pem"

    @property
    def broker_folder(self) -> Path:
        """Mosquitto's files."""
        return self.path / "broker"

    @property
    def matcher_lock(self) -> Path:
        """Held by the one process that is matching."""
        return self.path / "matcher.lock"

    @contextmanager
    def stopped(self) -> Iterator[None]:
        """For work that a running gallery would not notice, or would get in the way of."""
        with sole_holder(self.matcher_lock) as stopped:
            if not stopped:
                raise StorageError("the gallery is running; stop it, and kits will keep their records meanwhile")
            yield

    @property
    def accounts(self) -> Accounts:
        """The workbench's users."""
        _ = self.settings
        return Accounts(self.path / "accounts")

    def change_settings(self, **changes: object) -> None:
        """Rewrite gallery.toml, for the next start."""
        write_settings(self.settings_file, msgspec.structs.replace(self.settings, **changes), replace=True)

    def index_folder(self, origin: str) -> Path:
        """A cache, which is built again if it is lost."""
        return self.path / "index" / origin

    @cached_property
    def settings(self) -> Settings:
        """As they were when first read."""
        if not self.settings_file.exists():
            raise InvalidValueError(f"{self.path} is not a gallery; `edgeiris gallery init` makes one")
        return read_settings(self.settings_file, Settings)

    @cached_property
    def keys(self) -> Credentials:
        """The gallery's own."""
        _ = self.settings  # Gives the better message for a wrong folder.
        return Credentials.load(self.keys_file)

    @cached_property
    def calibration(self) -> Calibration:
        """The thresholds in force."""
        return load_calibration(self.settings.thresholds and self.path / self.settings.thresholds)

    def open_store(self) -> Store:
        """The database as it stands. `erasure.open_store` also applies any erasures that it lacks."""
        return Store(self.settings.database or self.path / "gallery.db", self.keys)

    def add_kit(self, name: str, token: Path) -> Credentials:
        """Register a kit, and write the one file that provisions it."""
        if not KIT_NAME.fullmatch(name) or name == GALLERY:
            raise InvalidValueError(f"{name!r} cannot name a kit: use up to 24 lower-case letters, digits and hyphens")
        if self.kit(name):
            raise InvalidValueError(f"there is a kit called {name} already; names are never reused")
        keys = msgspec.structs.replace(
            self.keys,
            name=name,
            signing_key=secrets.token_bytes(32),
            secret=self.keys.secret_of(name),
            tls_identity=self._authority().issue(name).pem.decode(),
            broker=self.settings.broker_for_kits,
        )
        keys.save(token)
        self._save_kit(name, Kit(1, keys.public_key))
        return keys

    def revoke(self, name: str) -> None:
        """From now on the kit gets no news, and its records go to quarantine."""
        self._save_kit(name, msgspec.structs.replace(self.known_kit(name), revoked=True))

    def known_kit(self, name: str) -> Kit:
        """A kit, or a refusal."""
        if kit := self.kit(name):
            return kit
        raise InvalidValueError(f"{name!r} is not a kit of this incident")

    def kit(self, name: str) -> Kit | None:
        """Read afresh, so that a running gallery sees new and revoked kits."""
        path = self.path / "kits" / f"{name}.toml"
        return read_settings(path, Kit) if KIT_NAME.fullmatch(name) and path.exists() else None

    def kits(self) -> dict[str, Kit]:
        """All kits, by name."""
        names = sorted(path.stem for path in (self.path / "kits").glob("*.toml"))
        return {name: kit for name in names if (kit := self.kit(name))}

    def public_keys(self) -> dict[str, bytes]:
        """Every author's key."""
        own = dict.fromkeys((GALLERY, ERASURES), self.keys.public_key)
        return own | {name: kit.public_key for name, kit in self.kits().items()}

    def renew_broker(self, hosts: Sequence[str]) -> None:
        """Write Mosquitto's files again, for new addresses or after the folder has moved."""
        server = self._authority().issue(
            "server", [*hosts, self.settings.broker_for_kits.host, "localhost", "127.0.0.1"]
        )
        write_broker_files(self.broker_folder, self.keys.incident.id, self.settings.broker, self._authority(), server)

    def _authority(self) -> Identity:
        try:
            return Identity.from_pem(self.authority_file.read_bytes())
        except (OSError, ValueError) as error:
            raise StorageError(f"cannot use {self.authority_file}; restore it from the key backup") from error

    def _save_kit(self, name: str, kit: Kit) -> None:
        write_settings(self.path / "kits" / f"{name}.toml", kit, replace=True)

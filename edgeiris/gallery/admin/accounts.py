"""Who may use the workbench. Accounts are files beside the database, so a restore cannot bring one back."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import argon2
import msgspec

from edgeiris.errors import InvalidValueError
from edgeiris.files import read_settings, write_settings

Role = Literal["viewer", "examiner", "board", "admin"]
MIN_PASSWORD, MAX_PASSWORD = 12, 200
_NAME = re.compile(r"[a-z0-9][a-z0-9._-]{0,39}")
_HASHER = argon2.PasswordHasher()


class Account(msgspec.Struct, frozen=True):
    """accounts/NAME.toml."""

    version: Literal[1]
    role: Role
    password_hash: str


@dataclass(frozen=True)
class Accounts:
    """There is no default account, and no default password."""

    folder: Path

    def set(self, name: str, role: Role, password: str) -> None:
        """Add an account, or replace it, which also ends its sessions."""
        if not _NAME.fullmatch(name):
            raise InvalidValueError(
                f"{name!r} cannot name an account: use up to 40 lower-case letters, digits and . _ -"
            )
        if not MIN_PASSWORD <= len(password) <= MAX_PASSWORD:
            raise InvalidValueError(f"a password needs {MIN_PASSWORD} to {MAX_PASSWORD} characters")
        write_settings(self.folder / f"{name}.toml", Account(1, role, _HASHER.hash(password)), replace=True)

    def remove(self, name: str) -> None:
        """Its sessions end at once. Its records stay."""
        if not self.find(name):
            raise InvalidValueError(f"there is no account {name!r}")
        (self.folder / f"{name}.toml").unlink()

    def find(self, name: str) -> Account | None:
        """Read afresh each time."""
        path = self.folder / f"{name}.toml"
        return read_settings(path, Account) if _NAME.fullmatch(name) and path.exists() else None

    def check(self, name: str, password: str) -> Account | None:
        """The account, if this is its password. An unknown name takes as long as a known one."""
        account = self.find(name)
        with suppress(argon2.exceptions.VerificationError):
            _HASHER.verify(account.password_hash if account else _decoy(), password.encode(errors="replace"))
            return account
        return None


@cache
def _decoy() -> str:
    return _HASHER.hash("")

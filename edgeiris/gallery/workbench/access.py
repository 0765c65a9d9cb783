"""Who is asking, whether they may, and the audit log of what they saw and did."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, HTTPException, Request

from edgeiris.gallery.admin.accounts import Role
from edgeiris.gallery.admin.audit import log_action
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.records.store import Ledger, Store
from edgeiris.web.logins import Logins


@dataclass(frozen=True)
class Site:
    """What every request works on."""

    gallery: GalleryFolder
    store: Store
    logins: Logins
    wake_matcher: Callable[[], object]

    @contextmanager
    def reading(self) -> Iterator[Cases]:
        """A snapshot."""
        with self.store.reading() as ledger:
            yield Cases(ledger, self.gallery.calibration)

    @contextmanager
    def writing(self) -> Iterator[Cases]:
        """All or nothing."""
        with self.store.writing() as ledger:
            yield Cases(ledger, self.gallery.calibration)

    def log(self, user: str, action: str, subject: str = "") -> None:
        """Add to the audit log."""
        with self.store.writing() as ledger:
            log_action(ledger, user, action, subject)


@dataclass(frozen=True)
class Caller:
    """Someone who is logged in."""

    site: Site
    name: str
    role: Role
    csrf: str

    def log(self, action: str, *subjects: str, within: Ledger | None = None) -> None:
        """A change is logged within its own transaction."""
        if within:
            log_action(within, self.name, action, " ".join(subjects))
        else:
            self.site.log(self.name, action, " ".join(subjects))

    def require(self, *roles: Role) -> None:
        """Refuse anyone else."""
        if roles and self.role not in roles:
            self.log("refused")
            raise HTTPException(403, f"This needs the role of {' or '.join(roles)}.")


def site_of(request: Request) -> Site:
    """Set when the application is made."""
    return request.app.state.site


def _with_role(*roles: Role) -> Callable[[Request], Caller]:
    def caller(request: Request) -> Caller:
        site = site_of(request)
        session = site.logins.session(request)
        account = site.gallery.accounts.find(session.user) if session else None
        if not (session and account and account.password_hash == session.stamp):
            raise HTTPException(401, "Log in first.")
        if request.method != "GET" and not session.vouches_for(request.headers.get("X-CSRF-Token")):
            raise HTTPException(403, "The X-CSRF-Token header is missing or stale. Reload the page.")
        found = Caller(site, session.user, account.role, session.csrf)
        found.require(*roles)
        return found

    return caller


Anyone = Annotated[Caller, Depends(_with_role())]
Examiner = Annotated[Caller, Depends(_with_role("examiner"))]
Board = Annotated[Caller, Depends(_with_role("board"))]
Admin = Annotated[Caller, Depends(_with_role("admin"))]

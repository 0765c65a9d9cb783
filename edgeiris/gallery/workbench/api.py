"""The JSON API. Pages show what its GET routes give, and change things only through its POST routes."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response
from pydantic import Base64Bytes, BaseModel, Field, FiniteFloat
from starlette.concurrency import run_in_threadpool

from edgeiris.cases.mends import Action, Mend
from edgeiris.gallery.admin.audit import audit
from edgeiris.gallery.casework import case_file, deriving, examining, overview, pairing
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.ingest import quarantine
from edgeiris.gallery.transfer.import_plan import Item
from edgeiris.gallery.transfer.importing import Imported, Importer
from edgeiris.gallery.workbench.access import Admin, Anyone, Board, Caller, Examiner, site_of
from edgeiris.images import decode_image
from edgeiris.iris.bodies import Side
from edgeiris.iris.template import Origin, Spectrum
from edgeiris.records.events import MAX_LABEL, MAX_TEXT, Stage
from edgeiris.records.record import Record
from edgeiris.web.logins import Session

router = APIRouter(prefix="/api")
MATCHING_PATIENCE_SECONDS = 3
Label = Annotated[str, Query(max_length=MAX_LABEL, pattern=r"^[^\x00]*$")]
Page = Annotated[int, Query(ge=0, le=10_000)]
Text = Annotated[str, Field(max_length=MAX_TEXT)]
Coordinate = Annotated[FiniteFloat, Field(ge=-1e5, le=1e5)]
Outline = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=3, max_length=360)]


class Login(BaseModel):
    """An account's name and password."""

    name: Text
    password: Text


class NewCorrection(BaseModel):
    """Outlines as (x, y) points, and a picture of the image's size that is bright where the iris is hidden."""

    pupil: Outline
    iris: Outline
    hidden: Base64Bytes


class NewOpinion(BaseModel):
    """On the cases of two captures."""

    a: Text
    b: Text
    outcome: Text
    reasons: Text
    answers: Text | None = None  # Of a review: the conclusion's record. By default, the latest.


class NewAlias(BaseModel):
    """Another number for a body."""

    body: Text
    alias: Text


class NewMend(BaseModel):
    """As `gallery mend` takes it. The codes are in the case."""

    action: Action
    body: Text
    value: Text = ""
    code: Text = ""
    reason: Text = ""


class NewAcceptance(BaseModel):
    """Of all of one kit's quarantined records."""

    kit: Annotated[str, Field(pattern=r"^[a-z0-9-]{1,24}$")]
    reason: Annotated[Text, Field(min_length=1)]


@dataclass(frozen=True)
class Made:
    """A new record. `matched` is false if the matcher has yet to reach it."""

    record: str
    matched: bool


@dataclass(frozen=True)
class AuditRow:
    """One view or change."""

    position: int
    time: int
    user: str
    action: str
    subject: str


@router.post("/login")
def log_in(login: Login, request: Request, response: Response) -> dict[str, str]:
    """Sets the session's cookie, and gives the token that every other POST needs as X-CSRF-Token."""
    site, name = site_of(request), login.name.strip().lower()
    if not site.logins.may_try(request):
        raise HTTPException(429, "Too many tries. Wait a minute.")
    if not (account := site.gallery.accounts.check(name, login.password)):
        site.log(name if site.gallery.accounts.find(name) else "(unknown)", "failed to log in")
        raise HTTPException(401, "The name or the password is wrong.")
    site.log(name, "logged in")
    site.logins.start(request, response, session := Session(name, account.password_hash))
    return {"csrf": session.csrf, "role": account.role}


@router.post("/logout")
def log_out(caller: Anyone, request: Request) -> None:
    """Ends the session."""
    caller.site.logins.end(request)


@router.get("/changes")
def changes(caller: Anyone) -> int:
    """A number that changes whenever a record has been matched."""
    with caller.site.store.reading() as ledger:
        return deriving.changes(ledger)


@router.get("/overview")
def get_overview(caller: Anyone, page: Page = 0) -> overview.Overview:
    """Kits, what is outstanding, and the queue."""
    caller.log("viewed the overview")
    with caller.site.store.reading() as ledger:
        return overview.overview(caller.site.gallery, ledger, page)


@router.get("/cases")
def get_cases(
    caller: Anyone, origin: Origin = "postmortem", find: Label = "", after: Label = ""
) -> list[overview.CaseRow]:
    """Fifty cases, in order of number. For the next fifty, pass the last number as `after`."""
    caller.log(f"listed {origin} cases")
    with caller.site.store.reading() as ledger:
        return overview.list_cases(ledger, origin, find, after)


@router.get("/case")
def get_case(caller: Anyone, body: Label, origin: Origin = "postmortem") -> case_file.CaseFile:
    """A case's captures, history and ranked candidates."""
    with caller.site.reading() as cases:
        found = case_file.case_file(cases, body, origin)
    caller.log("viewed a case", *(line.record for line in found.history[:1]))
    return found


@router.get("/pairs/{a}/{b}")
def get_pair(caller: Anyone, a: str, b: str) -> pairing.Pairing:
    """Two captures compared, with what has been said of their cases."""
    with caller.site.reading() as cases:
        found = pairing.pairing(*StoredCapture.several(cases, a, b))
    caller.log("viewed a pair", found.a.id, found.b.id)
    return found


@router.post("/captures/{capture}/corrections")
def correct(caller: Examiner, capture: str, new: NewCorrection) -> Made:
    """Enrols the original again from a person's outlines, and searches again."""
    hidden = decode_image(new.hidden, "the mask") > 127
    return _record(
        caller,
        "corrected a capture",
        lambda cases: examining.correct(
            cases, StoredCapture.of(cases, capture), new.pupil, new.iris, hidden, caller.name
        ),
    )


@router.post("/captures/{capture}/request")
def request_original(caller: Examiner, capture: str) -> None:
    """Asks the kit for the original."""
    with caller.site.writing() as cases:
        examining.request_original(cases, stored := StoredCapture.of(cases, capture), caller.name)
        caller.log("asked for an original", stored.record.id, within=cases.ledger)


@router.post("/aliases")
def add_alias(caller: Examiner, new: NewAlias) -> Made:
    """Declares two numbers one body."""
    return _record(
        caller, "added an alias", lambda cases: examining.mend(cases, Mend("join", new.body, new.alias), caller.name)
    )


@router.post("/mends")
def mend(caller: Examiner, new: NewMend) -> Made:
    """Mends a slip with a new signed record, which reaches every kit."""
    wanted = Mend(**new.model_dump())
    return _record(caller, f"mended a case: {new.action}", lambda cases: examining.mend(cases, wanted, caller.name))


@router.post("/conclusions")
def conclude(caller: Examiner, new: NewOpinion) -> Made:
    """An examiner's conclusion: `same eye`, `different eyes` or `inconclusive`."""
    return _opinion(caller, "conclusion", new)


@router.post("/reviews")
def review(caller: Examiner, new: NewOpinion) -> Made:
    """A second examiner `agrees` or `disagrees` with a conclusion."""
    return _opinion(caller, "review", new)


@router.post("/decisions")
def decide(caller: Board, new: NewOpinion) -> Made:
    """The board's decision: `identified`, `excluded` or `deferred`."""
    return _opinion(caller, "decision", new)


@router.post("/imports")
async def upload(
    caller: Admin,
    request: Request,
    body: Label,
    origin: Origin = "living",
    side: Side | None = None,
    spectrum: Spectrum | None = None,
) -> Imported:
    """Imports the request's body: an image, an ISO record or an ANSI/NIST transaction of up to 64 MB."""
    importer = Importer(caller.site.store, origin, caller.name, spectrum)
    report = await run_in_threadpool(importer.add, Item(Path("the upload"), body, True, side), await request.body())
    await run_in_threadpool(caller.log, "imported a file")
    return report


@router.get("/quarantine")
def get_quarantine(caller: Admin) -> list[quarantine.Held]:
    """The first 500 records that await a person's review."""
    caller.log("viewed the quarantine")
    with caller.site.store.reading() as ledger:
        return quarantine.held(ledger, limit=500)


@router.post("/acceptances")
def accept(caller: Admin, new: NewAcceptance) -> None:
    """Lets one kit's quarantined records into the cases."""
    with caller.site.store.writing() as ledger:
        quarantine.accept(ledger, quarantine.acceptable(ledger, new.kit), new.reason, caller.name)
        caller.log("accepted from quarantine", new.kit, within=ledger)


@router.get("/audit")
def get_audit(caller: Admin, before: Annotated[int, Query(ge=0, lt=2**31)] = 2**31 - 1) -> list[AuditRow]:
    """A hundred rows, newest first. For the next hundred, pass the last position as `before`."""
    caller.log("viewed the audit log")
    query = audit.select().where(audit.c.position < before).order_by(audit.c.position.desc())
    with caller.site.store.reading() as ledger:
        return [AuditRow(*row) for row in ledger.db.execute(query.limit(100))]


def _opinion(caller: Caller, stage: Stage, new: NewOpinion) -> Made:
    def give(cases: Cases) -> Record:
        return examining.give_opinion(cases, (new.a, new.b), stage, new.outcome, new.reasons, caller.name, new.answers)

    return _record(caller, f"recorded a {stage}", give)


def _record(caller: Caller, action: str, make: Callable[[Cases], Record]) -> Made:
    """Wait a moment for any search that it calls for, so that the page that follows shows the effect."""
    deadline = time.monotonic() + MATCHING_PATIENCE_SECONDS
    with caller.site.writing() as cases:
        before = deriving.last_eye(cases.ledger)
        record = make(cases)
        caller.log(action, record.id, within=cases.ledger)
        after = deriving.last_eye(cases.ledger)
    caller.site.wake_matcher()
    while True:
        with caller.site.store.reading() as ledger:
            matched = deriving.are_searched(ledger, before, after)
        if matched or time.monotonic() > deadline:
            return Made(record.id, matched)
        time.sleep(0.01)

"""The pages, rendered on the server from what the API gives."""

import math
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Annotated
from urllib.parse import urlencode

import jinja2
from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from edgeiris.cases.sheet import VisitLine
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.case_file import CaptureCard, Line
from edgeiris.gallery.casework.examining import OUTCOMES
from edgeiris.gallery.casework.overview import PAGE
from edgeiris.gallery.casework.pairing import Geometry
from edgeiris.gallery.ingest import quarantine
from edgeiris.gallery.workbench import api
from edgeiris.gallery.workbench.access import Admin, Anyone, Caller, Examiner
from edgeiris.iris.template import Origin
from edgeiris.runtime import model_hashes

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
LONGEST_ODDS = 1e-12  # The model of the tail is not to be believed further than this.


def _moment(when: datetime | int | None) -> str:
    when = datetime.fromtimestamp(when, UTC) if isinstance(when, int) else when
    return f"{when:%Y-%m-%d %H:%M} UTC" if when else "time unknown"


def _dated(line: Line | VisitLine) -> str:
    return f"{_moment(line.when)} ({line.clock})" if line.when else _moment(None)


def _odds(chance: float) -> str:
    if chance < LONGEST_ODDS:
        return "under 1 in a trillion"
    if chance > 0.1:
        return "over 1 in 10"
    return f"1 in {round(1 / chance, -math.floor(math.log10(1 / chance))):,.0f}"


def _case_url(origin: Origin, body: str) -> str:
    """In the query, where no character of a body number means anything."""
    return f"/case?{urlencode({'origin': origin, 'body': body})}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters.update(
    moment=_moment, dated=_dated, odds=_odds, fields=asdict, sentence=lambda text: text[:1].upper() + text[1:]
)
_TEMPLATES.globals.update(case_url=_case_url, outcomes=OUTCOMES, version=version("edgeiris"), page_size=PAGE)


def render(page: str, caller: Caller | None, status: int = 200, **values: object) -> HTMLResponse:
    """A page in the house frame."""
    incident = caller.site.gallery.keys.incident if caller else None
    return HTMLResponse(
        _TEMPLATES.get_template(f"{page}.html").render(user=caller, incident=incident, **values), status
    )


@router.get("/login")
def login() -> HTMLResponse:
    """The one page that needs no login."""
    return render("login", None)


@router.get("/")
def overview(caller: Anyone, page: api.Page = 0) -> HTMLResponse:
    """Kits and the queue."""
    return render(
        "overview", caller, changes=api.changes(caller), overview=api.get_overview(caller, page), page_number=page
    )


@router.get("/cases")
def cases(caller: Anyone, origin: Origin = "postmortem", find: api.Label = "", after: api.Label = "") -> HTMLResponse:
    """One collection's cases."""
    return render("cases", caller, cases=api.get_cases(caller, origin, find, after), origin=origin, find=find)


@router.get("/case")
def case(caller: Anyone, body: api.Label, origin: Origin = "postmortem") -> HTMLResponse:
    """One case."""
    return render("case", caller, changes=api.changes(caller), case=api.get_case(caller, body, origin))


@router.get("/pairs/{a}/{b}")
def pair(caller: Anyone, a: str, b: str) -> HTMLResponse:
    """Side by side."""
    return render("pair", caller, pair=api.get_pair(caller, a, b))


@router.get("/pairs/{a}/{b}/report")
def report(caller: Anyone, a: str, b: str) -> HTMLResponse:
    """For printing."""
    found, calibration = api.get_pair(caller, a, b), caller.site.gallery.calibration
    caller.log("opened a report", found.a.id, found.b.id)
    return render("report", caller, pair=found, calibration=calibration, models=model_hashes(), now=datetime.now(UTC))


@router.get("/captures/{capture}/correct")
def correct(caller: Examiner, capture: str) -> HTMLResponse:
    """The outline and mask editor."""
    with caller.site.reading() as held:
        stored = StoredCapture.of(held, capture)
        _ = stored.original
        return render("correct", caller, capture=CaptureCard.of(stored), geometry=Geometry.of(stored))


@router.get("/quarantine")
def held(caller: Admin) -> HTMLResponse:
    """What is kept out of the cases."""
    with caller.site.store.reading() as ledger:
        rejected = quarantine.rejected(ledger)
    return render("quarantine", caller, held=api.get_quarantine(caller), rejected=rejected)


@router.get("/audit")
def audit(caller: Admin, before: Annotated[int, Query(ge=0, lt=2**31)] = 2**31 - 1) -> HTMLResponse:
    """Who saw and did what."""
    return render("audit", caller, rows=api.get_audit(caller, before))

"""What a record can say. Fields are stored by position: add new ones at the end, with a default."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from edgeiris.iris.bodies import Side
from edgeiris.iris.template import MAX_HOURS, TEMPLATE_BYTES, Origin, Spectrum
from edgeiris.iris.verdicts import Verdict
from edgeiris.records.times import Stamp

MAX_LABEL, MAX_TEXT = 100, 4000
MAX_PAIRS = 16  # So that a record of them fits one satellite burst.
RecordId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{24}\Z")]
Label = Annotated[str, Meta(pattern=r"\A[^\x00]*\Z", max_length=MAX_LABEL)]
Body = Annotated[str, Meta(pattern=r"\A[^\x00]*[^\x00\s][^\x00]*\Z", max_length=MAX_LABEL)]  # Kept verbatim.
Text = Annotated[str, Meta(max_length=MAX_TEXT)]
TemplateBytes = Annotated[bytes, Meta(min_length=4, max_length=2 * TEMPLATE_BYTES)]
Outline = Annotated[list[tuple[float, float]], Meta(min_length=3, max_length=360)]
Code = Annotated[str, Meta(pattern=r"\A[0-9a-f]{8}\Z")]  # Names a visit, a capture or a finding within a case.
Count = Annotated[int, Meta(ge=0, lt=2**31)]
Hours = Annotated[float, Meta(ge=0, le=MAX_HOURS)]
Purpose = Literal["intake", "transfer", "release"]
# What the kit held under a number when a visit began: a body with no usable iris is no reference.
OnFile = Literal["nothing", "body", "reference"]
Role = Literal["intake", "check"]
Outcome = Verdict | Literal["unknown"]  # Unknown: there was no reference to check against.
Stage = Literal["conclusion", "review", "decision"]
IMPORTED_RECONSTRUCTION = "imported reconstruction"  # As a capture's source.


class Compact(msgspec.Struct, frozen=True, array_like=True):
    """Stored without field names, since every byte may cross a satellite link."""


class Event(Compact, frozen=True, tag=lambda name: name.lower()):
    """The tag is the record's kind."""


class Capture(Event, frozen=True):
    """One eye. The attachment is the original image file."""

    body: Body  # For the living, the reference of the missing person's file.
    side: Side | None
    visit: Label  # Shared by the captures and the custody event of one look at a body.
    purpose: Purpose
    template: TemplateBytes | None  # None where no iris was found.
    origin: Origin
    spectrum: Spectrum | None
    hours_since_death: float | None
    source: Label
    lossy: bool
    simulated: bool
    note: Text = ""  # Never passed to a kit.
    on_file: OnFile | None = None  # None in records of format 1.
    sitting: Count = 0  # How often the visit had been interrupted.


class Compressed(Event, frozen=True):
    """The attachment is a DSSLIC copy of the capture that this is about."""

    bpp: float


class CameraTemplate(Event, frozen=True):
    """The attachment is the camera's own template of the capture that this is about, for second opinions."""


class MissingEye(Event, frozen=True):
    """An eye that could not be captured."""

    body: Body
    side: Side
    visit: Label
    reason: Label
    hours_since_death: Hours | None = None


class Custody(Event, frozen=True):
    """A body was taken in, handed over or released, and what the kit told the operator."""

    body: Body
    visit: Label
    purpose: Purpose
    verdict: Outcome
    hours_since_death: Hours | None = None
    on_file: OnFile | None = None


class Match(Event, frozen=True):
    """A search found one iris in two captures that were filed under different numbers."""

    body: Body
    capture: RecordId
    other: Body
    other_capture: RecordId
    other_origin: Origin
    comparisons: Annotated[int, Meta(ge=1)]  # The size of that search, on which the verdict rests.


class PairScore(Compact, frozen=True):
    """What the second look found for the templates in two records, of which the lesser id comes first."""

    a: RecordId
    b: RecordId
    score: Annotated[float, Meta(ge=0, le=1000)]
    turn: Annotated[float, Meta(ge=-1000, le=1000)]
    mirrored: bool
    rings: Annotated[int, Meta(ge=-1, le=1)]
    lens_logit: float | None


class SecondLook(Event, frozen=True):
    """Scores that took an image to find, for those who hold only the templates."""

    body: Body
    other_origin: Origin
    pairs: Annotated[list[PairScore], Meta(max_length=MAX_PAIRS)]


class Alert(Event, frozen=True):
    """Format 1's `Match`, which names no captures. With no `other`, it says only that a check conflicted."""

    body: Body
    other: Body | None


class Void(Event, frozen=True):
    """A visit or a capture should not have been made. Its records are kept, but no longer count."""

    body: Body
    records: list[RecordId]  # All that a kit of format 1 goes by. Only the author's own count.
    subject: Code | None = None  # A visit or a capture, whoever made it.
    reason: Text = ""


class Refiling(Event, frozen=True):
    """A visit, or one capture, belongs under this number. Of several, the one of highest rank holds."""

    body: Body
    subject: Code
    rank: Count
    to: Body
    role: Role
    reason: Text
    placed_with: Code | None = None  # The intake that a person vouched against. If that goes, their word goes too.
    along: tuple[Code, ...] = ()  # The checks that matched this intake, and so go with it.


class SideCorrection(Event, frozen=True):
    """Which eye a capture shows."""

    body: Body
    subject: Code
    rank: Count
    side: Side
    reason: Text


class HoursCorrection(Event, frozen=True):
    """The hours since death at a visit."""

    body: Body
    subject: Code
    rank: Count
    hours_since_death: Hours | None
    reason: Text


class TimeCorrection(Event, frozen=True):
    """The kit has learnt the time. This record's stamp dates its earlier ones of this boot, under this number."""

    body: Body


class Alias(Event, frozen=True):
    """Two numbers are one body."""

    body: Body
    alias: Body
    reason: Text = ""


class Resolution(Event, frozen=True):
    """A person looked into a finding, and nothing needs mending."""

    body: Body
    finding: Code
    reason: Text


class Release(Event, frozen=True):
    """A body left on other evidence than its eyes. This is never a pass."""

    body: Body
    recipient: Label
    reason: Text


class Withdrawal(Event, frozen=True):
    """A mend is taken back."""

    body: Body
    record: RecordId
    reason: Text


class Correction(Event, frozen=True):
    """A new template for the capture that this is about. A person's mask, if any, is the attachment."""

    body: Body
    side: Side | None
    visit: Label
    template: TemplateBytes | None
    pupil: Outline | None = None
    iris: Outline | None = None


class Opinion(Event, frozen=True):
    """A person's word on a pair of cases. A review is about a conclusion."""

    body: Body
    other: Body
    other_origin: Origin
    stage: Stage
    outcome: Label
    reasons: Text
    examined: list[RecordId]  # The records that held the two templates.


class Request(Event, frozen=True):
    """The gallery wants the original of the capture that this is about, however thin the link."""


class Acceptance(Event, frozen=True):
    """A person let these records out of quarantine."""

    records: list[RecordId]
    reason: Text


class Erasure(Event, frozen=True):
    """These records, and any about them, lose all but their signed headers."""

    records: list[RecordId]


VisitEvent = Capture | MissingEye | Custody
SubjectMend = Refiling | SideCorrection | HoursCorrection
MendEvent = Void | SubjectMend | Alias | Resolution | Release | Withdrawal
KitEvent = VisitEvent | Compressed | CameraTemplate | Match | SecondLook | Alert | TimeCorrection | MendEvent
AnyEvent = KitEvent | Correction | Opinion | Request | Acceptance | Erasure


def kind_of(event: Event | type[Event]) -> str:
    """The name that headers and tables know an event by."""
    return str(event.__struct_config__.tag)


class Details(Compact, frozen=True):
    """All of a record that can be erased."""

    salt: bytes  # So that the hash left behind cannot confirm a guess.
    stamp: Stamp
    operator: Label
    place: tuple[float, float] | None  # Latitude and longitude.
    event: AnyEvent

"""`case` and `mend`, which read the same on a kit and at the gallery."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgeiris.cli.output import printable, show

if TYPE_CHECKING:
    from edgeiris.cases.sheet import Sheet

Action = Literal["void", "refile", "place", "side", "hours", "join", "resolve", "release", "withdraw"]
Value = Annotated[str, typer.Argument(help="The other number, the side, the hours or the recipient.")]
Code = Annotated[
    str, typer.Option(help="Of the visit, capture, finding or mend, as `case` shows it. Not needed if there is one.")
]
Reason = Annotated[str, typer.Option(help="It goes on record. Needed to place, resolve or release.")]
EXAMPLES = """\b
void BODY               A visit or capture should not have been made
refile BODY NUMBER      It belongs under another number
place BODY              A visit that did not pass is this body, on your word
side BODY right|left    A capture shows the other eye
hours BODY HOURS        The hours since death at a visit
join BODY NUMBER        Two numbers are one body
resolve BODY            A finding needs no mend
release BODY RECIPIENT  Release on other evidence, which is not a pass
withdraw BODY           Take back a mend"""


def show_case(sheet: "Sheet", as_json: bool) -> None:
    """With a code at the start of each line that a mend can be about."""
    if as_json:
        show(sheet, as_json)
    else:
        print(*map(printable, _lines(sheet)), sep="\n")


def _lines(sheet: "Sheet") -> Iterator[str]:
    yield ", also ".join([sheet.body, *sheet.aliases])
    yield "Visits:" if sheet.visits else "No visit is filed under this number."
    for visit in sheet.visits:
        when = f"{visit.when:%Y-%m-%d %H:%M} UTC by {visit.clock}" if visit.when else "time unknown"
        hours = "hours unknown" if visit.hours_since_death is None else f"{visit.hours_since_death:g} h since death"
        yield f"  {visit.code}  {visit.what} [{visit.kit}, {when}, {hours}]"
        yield from (f"    {capture.code}  {capture.what}" for capture in visit.captures)
    if sheet.findings:
        yield "Findings:"
        yield from (f"  {f.code}  {f.state}{', nobody passes' * f.blocks}: {f.what}" for f in sheet.findings)
    if sheet.mends:
        yield "Mends:"
        yield from (f"  {mend.code}  {mend.what}" for mend in sheet.mends)

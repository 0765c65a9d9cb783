"""An operator's hands, for rehearsals, tests and benchmarks. They have no way in but the operator's own."""

from collections.abc import Iterator, Mapping

from edgeiris.iris.bodies import Side
from edgeiris.kit.capture.round import Round
from edgeiris.kit.capture.signals import Report, Signal
from edgeiris.kit.capture.viewfinder import View
from edgeiris.records.events import Purpose


def operate(
    at: Round, body: str, views: Mapping[Side, View], purpose: Purpose = "intake", hours: float | None = None
) -> Report:
    """One visit, by the scans and presses that an operator would make. It stops at a fault."""

    def steps() -> Iterator[str | View]:
        if at.progress().purpose != purpose:
            yield f"EI:{purpose}"
        yield body
        if hours is not None:
            yield f"EI:HOURS:{hours}"
        for side, view in views.items():
            if at.progress().side != side:
                yield f"EI:{side}"
            yield view
        if at.aim:
            yield "EI:FINISH"

    for step in steps():
        if isinstance(step, View):
            press(at, step)
        else:
            at.scan(step)
        if at.progress().report.signal is Signal.FAULT:
            break
    return at.progress().report


def press(at: Round, view: View) -> None:
    """Press, let the camera give one frame, and press again to keep it."""
    at.act("capture")
    if aim := at.aim:
        at.offer(aim, view)
        if at.progress().capturing:
            at.act("capture")
            at.offer(aim, None)

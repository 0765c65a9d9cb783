"""Captures written straight into a kit's store, for when the camera is not what is being tested."""

from collections.abc import Iterable

from edgeiris import Template
from edgeiris.iris.template import Origin
from edgeiris.kit.uplink import outbox
from edgeiris.records.events import Capture, Custody
from edgeiris.records.record import Record
from edgeiris.records.store import Store


def capture_event(body: str, template: Template, origin: Origin = "postmortem") -> Capture:
    """A right eye at intake."""
    return Capture(
        body,
        "right",
        body[-8:],
        "intake",
        template.to_bytes(),
        origin,
        "nir",
        None,
        "simulated kit",
        False,
        True,
        on_file="nothing",
    )


def fill(store: Store, bodies: Iterable[tuple[str, Template]], original: bytes) -> list[Record]:
    """Save and owe a capture for each body."""
    with store.writing() as ledger:
        written = [ledger.write(capture_event(body, template), attachment=original) for body, template in bodies]
        if written and isinstance(last := written[-1].event, Capture):  # Or the kit would take that visit up again.
            outbox.enqueue(ledger, ledger.write(Custody(last.body, last.visit, "intake", "unknown")))
        for record in written:
            outbox.enqueue(ledger, record)
    return written

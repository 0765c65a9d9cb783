"""Which mends hold: those that are neither withdrawn nor overruled."""

from collections.abc import Iterable
from typing import TypeVar

from msgspec.structs import replace

from edgeiris.cases.facts import Fact
from edgeiris.records.events import Correction, Refiling, SubjectMend, Void, Withdrawal

Mend = TypeVar("Mend", bound=SubjectMend)


def withdrawn_among(facts: Iterable[Fact]) -> set[str]:
    """The ids of the mends that have been taken back. Taking back a withdrawal brings its mend back."""
    targets = {fact.record: fact.event.record for fact in facts if isinstance(fact.event, Withdrawal)}
    withdrawn: set[str] = set()
    while targets:  # An id is a hash of what it says, so there is no circle.
        in_question = set(targets.values())
        settled = [record for record in targets if record not in in_question]
        withdrawn.update([targets[record] for record in settled if record not in withdrawn])
        targets = {record: target for record, target in targets.items() if record in in_question}
    return withdrawn


class MendsInForce:
    """By what they are about. It takes facts that are in order, and not withdrawn."""

    def __init__(self, facts: Iterable[Fact]) -> None:
        self.corrections: dict[str | None, Fact] = {}  # The latest template of each capture.
        self._voided: set[object] = set()
        self._latest: dict[tuple[type, str], tuple[int, str, SubjectMend]] = {}
        for fact in facts:
            if isinstance(event := fact.event, Void):
                self._voided.update([event.subject], ((fact.author, record) for record in event.records))
            elif isinstance(event, Correction):
                self.corrections[fact.about] = fact
            elif isinstance(event, SubjectMend):
                self._note(fact.record, event)
            if isinstance(event, Refiling):
                for code in event.along:
                    self._note(fact.record, replace(event, subject=code, role="check"))

    def latest(self, kind: type[Mend], subject: str) -> Mend | None:
        """The mend of this kind that holds."""
        *_, event = self._latest.get((kind, subject), (None,))
        return event if isinstance(event, kind) else None

    def overrules(self, fact: Fact) -> bool:
        """Whether other mends hold in this one's place."""
        return isinstance(fact.event, SubjectMend) and all(fact.record != held[1] for held in self._latest.values())

    def voids(self, code: str, facts: Iterable[Fact]) -> bool:
        """Whether a visit or a capture is void: by its code, or record by record."""
        return code in self._voided or all((fact.author, fact.record) in self._voided for fact in facts)

    def _note(self, record: str, event: SubjectMend) -> None:
        ranked, subject = (event.rank, record, event), (type(event), event.subject)
        self._latest[subject] = max(self._latest.get(subject, ranked), ranked, key=lambda held: held[:2])

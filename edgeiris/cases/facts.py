"""The model's input: what records say, and which of them bear on a number."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime
from typing import Self

from msgspec.structs import replace

from edgeiris.cases.numbers import key_of
from edgeiris.records.events import (
    AnyEvent,
    Compact,
    Label,
    RecordId,
    TimeCorrection,
)
from edgeiris.records.record import Record
from edgeiris.records.times import SOURCES, Stamp


class Fact(Compact, frozen=True):
    """A record without its signature or image. Kits learn of each other's records in this form."""

    record: RecordId
    author: str
    about: RecordId | None
    event: AnyEvent
    sequence: int = 0  # In its author's chain.
    stamp: Stamp | None = None  # For showing only: no rule rests on a clock. Format 1's feed has none.
    operator: Label = ""

    @classmethod
    def of(cls, record: Record) -> Self:
        """Of a record that has not been erased."""
        header, details = record.header, record.details
        assert details
        return cls(
            record.id, header.author, header.about, details.event, header.sequence, details.stamp, details.operator
        )

    @property
    def when(self) -> datetime | None:
        """None where the author's clock was not set."""
        return self.stamp.when if self.stamp else None

    @property
    def clock(self) -> str:
        """What `when` rests on, in words."""
        return SOURCES[self.stamp.source if self.stamp else "unset"]

    @property
    def keys(self) -> set[str]:
        """Of the numbers that it names."""
        numbers = (getattr(self.event, name, None) for name in ("body", "other", "alias", "to"))
        return {key_of(number) for number in numbers if number}


def gather(keys: Iterable[str], naming: Callable[[Collection[str]], Iterable[Fact]]) -> list[Fact]:
    """All that can bear on some numbers: the facts that name them, or name a number that those name, and so on."""
    facts: dict[str, Fact] = {}
    asked, wanted = set[str](), set(keys)
    while wanted:
        asked |= wanted
        found = [fact for fact in naming(wanted) if fact.record not in facts]
        facts.update((fact.record, fact) for fact in found)
        wanted = {key for fact in found for key in fact.keys} - asked
    return list(facts.values())


def with_true_times(facts: Iterable[Fact]) -> list[Fact]:
    """Each dated by the last correction that its author made afterwards, in the same boot."""
    facts = list(facts)
    corrections = sorted((f for f in facts if isinstance(f.event, TimeCorrection)), key=lambda fact: fact.sequence)
    last = {(fact.author, fact.stamp.boot): fact for fact in corrections if fact.stamp and fact.stamp.boot}

    def dated(fact: Fact) -> Fact:
        later = last.get((fact.author, fact.stamp.boot)) if fact.stamp else None
        if later and later.stamp and fact.stamp and fact.sequence < later.sequence:
            return replace(fact, stamp=fact.stamp.counted_from(later.stamp))
        return fact

    return list(map(dated, facts)) if last else facts


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """Each once, and each author's in the order of its chain. Clocks only interleave the chains."""
    latest: dict[str, int] = {}
    placed = []
    for fact in sorted({fact.record: fact for fact in facts}.values(), key=lambda fact: (fact.sequence, fact.record)):
        seconds = fact.stamp.unix_seconds if fact.stamp else 0
        latest[fact.author] = max(latest.get(fact.author, 0), seconds)
        placed.append((latest[fact.author], fact))
    return [fact for _, fact in sorted(placed, key=lambda pair: pair[0])]

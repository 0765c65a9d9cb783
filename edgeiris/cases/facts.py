"""The model's input: what records say, and which of them bear on a number."""

from collections.abc import Callable, Collection, Iterable
from datetime import UTC, datetime
from typing import Self

from edgeiris.cases.numbers import key_of
from edgeiris.records.events import (
    AnyEvent,
    Compact,
    Label,
    RecordId,
)
from edgeiris.records.record import Record


class Fact(Compact, frozen=True):
    """A record without its signature or image. Kits learn of each other's records in this form."""

    record: RecordId
    author: str
    about: RecordId | None
    event: AnyEvent
    sequence: int = 0  # In its author's chain.
    unix_seconds: int | None = None  # For showing only: no rule rests on a clock.
    operator: Label = ""

    @classmethod
    def of(cls, record: Record) -> Self:
        """Of a record that has not been erased."""
        header, details = record.header, record.details
        assert details
        seconds = details.stamp.unix_seconds if details.stamp.when else None
        return cls(record.id, header.author, header.about, details.event, header.sequence, seconds, details.operator)

    @property
    def when(self) -> datetime | None:
        """None where the author's clock was not set."""
        return None if self.unix_seconds is None else datetime.fromtimestamp(self.unix_seconds, UTC)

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


def in_order(facts: Iterable[Fact]) -> list[Fact]:
    """Each once, and each author's in the order of its chain. Clocks only interleave the chains."""
    latest: dict[str, int] = {}
    placed = []
    for fact in sorted({fact.record: fact for fact in facts}.values(), key=lambda fact: (fact.sequence, fact.record)):
        latest[fact.author] = max(latest.get(fact.author, 0), fact.unix_seconds or 0)
        placed.append((latest[fact.author], fact))
    return [fact for _, fact in sorted(placed, key=lambda pair: pair[0])]

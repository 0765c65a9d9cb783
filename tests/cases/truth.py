"""People whose eyes are made up as templates, and a plain account of whose each number is.

The account is kept apart from the case model on purpose. It never compares an eye, since it knows who was shown.
"""

from dataclasses import dataclass, field, replace
from functools import cache

import numpy as np

from edgeiris import compare
from edgeiris.iris.template import COLUMNS, ROWS, pack_planes
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.devices.sensor import Frame
from tests.support import template

PEOPLE = range(5)
EYES = {0: ("right", "left"), 1: ("right", "left"), 2: ("right", "left"), 3: ("left",), 4: ("right", "left")}


@dataclass(frozen=True)
class MadeUp(View):
    made: object = None

    def template(self, hours_since_death):
        return replace(self.made, hours_since_death=hours_since_death)

    @property
    def advice(self):
        return [] if self.made.clarity else ["hold steady"]


@cache
def made_up(person, side, seed=0, *, poor=False):
    """A good capture has a tenth of its bits wrong. A poor one matches nothing."""
    code, mask = template(1).planes
    iris = np.random.default_rng([person, side == "left"]).random(code.shape) < 0.5
    wrong = np.random.default_rng([person, side == "left", 1 + seed]).random(code.shape) < (0.5 if poor else 0.1)
    made = replace(template(1), bits=pack_planes(np.stack([iris ^ wrong, mask])), clarity=0 if poor else 60)
    return MadeUp(Frame(np.zeros((8, 8), np.uint8), "made up", "nir", file=b"frame"), made=made)


@cache
def faint(person, side):
    """Strangers come this close a few times in a million, which is too often for one eye alone."""
    good, noise = made_up(person, side), np.random.default_rng([person, side == "left", 0, 1]).random((ROWS, COLUMNS))
    code, mask = good.made.planes
    tries = (replace(good.made, bits=pack_planes(np.stack([code ^ (noise < n / 500), mask]))) for n in range(250))
    return replace(good, made=next(made for made in tries if compare(made, good.made).false_match_chance > 1e-6))


def plain(number):
    return number.strip().upper()


@dataclass
class Seen:
    """A visit, as it really was."""

    number: str
    founding: bool  # It was an intake, and its kit knew of no other with an iris.
    captures: dict = field(default_factory=dict)  # From a record's id to (person, side, poor).

    @property
    def people(self):
        return {person for person, *_ in self.captures.values()}


@dataclass
class Truth:
    visits: dict = field(default_factory=dict)  # By code.
    mends: dict = field(default_factory=dict)  # From a record's id to (action, subject, details).

    def in_force(self, held):
        mends = {record: mend for record, mend in self.mends.items() if record in held}

        def stands(record):
            return not any(a == "withdraw" and s == record and stands(r) for r, (a, s, _) in mends.items())

        return [mend for record, mend in mends.items() if stands(record)]

    def claims(self, number, held, apart_from=None):
        """Who is taken in under a number, for someone who holds these records."""
        mends, numbers = self.in_force(held), {plain(number)}
        for _ in mends:
            numbers.update(*(pair for action, _, pair in mends if action == "join" and numbers & pair))
        people = set()
        for code, seen in self.visits.items():
            moves = [moved[code] for action, _, moved in mends if action == "move" and code in moved]
            *_, filed, founding = max(moves, default=(seen.number, seen.founding))
            shown = [person for record, (person, *_) in seen.captures.items() if record in held]
            if shown and founding and filed in numbers and code != apart_from and ("void", code, None) not in mends:
                people.add(shown[0])
        return people

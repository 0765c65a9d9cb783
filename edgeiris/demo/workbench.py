"""Leaving the demo open in the workbench, with more for an examiner to find."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from edgeiris.demo.exercise import Exercise
from edgeiris.gallery.admin.accounts import Role
from edgeiris.gallery.casework import examining
from edgeiris.gallery.casework.captures import StoredCapture
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.pairing import Geometry
from edgeiris.gallery.transfer.import_plan import Item
from edgeiris.gallery.transfer.importing import Importer
from edgeiris.gallery.workbench.app import serve_workbench
from edgeiris.images import encode_png
from edgeiris.iris.bodies import SIDES
from edgeiris.kit.devices.mock import MockSensor, identity_of
from edgeiris.kit.rehearsal import drawn, rehearse
from edgeiris.records.schema import records
from edgeiris.synthetic import Conditions, capture

USERS: dict[str, Role] = {"examiner": "examiner", "reviewer": "examiner", "board": "board", "admin": "admin"}
MISSING_PEOPLE = 12
BADLY_OUTLINED = "PM-000102"


def stage(exercise: Exercise) -> None:
    """Missing people, a wrong body at release, and a body whose only outline has been spoiled on purpose."""
    sensor, importer = MockSensor(seed=100), Importer(exercise.store, "living", "demo", "nir")
    for n in range(MISSING_PEOPLE):
        for side in SIDES:
            image = capture(identity_of(f"body {n}", side), Conditions.living(n))
            importer.add(Item(Path(f"{side}.png"), f"AM-{n + 1:04}", side=side), encode_png(image))
    scenes = [
        drawn("PM-000101", sensor, eyes_of="a stranger"),
        drawn("PM-000101", sensor, "release", eyes_of="another"),
    ]
    one_eyed = drawn(BADLY_OUTLINED, sensor, eyes_of="body 7")
    rehearse(exercise.site, [*scenes, replace(one_eyed, frames={"right": one_eyed.frames["right"]})])
    exercise.settle()
    with exercise.store.writing() as ledger:
        *_, last = ledger.select(records.c.kind == "capture", records.c.author == "site")
        stored = StoredCapture.of(cases := Cases(ledger, exercise.gallery.calibration), last.id)
        geometry = Geometry.of(stored)
        assert geometry
        pupil, iris = ([(x + 24, y) for x, y in outline] for outline in (geometry.pupil, geometry.iris))
        examining.correct(
            cases, stored, pupil, iris, np.zeros(stored.original.shape, bool), "demo (wrongly, on purpose)"
        )
    exercise.settle()


@contextmanager
def open_workbench(exercise: Exercise, port: int) -> Iterator[tuple[str, str]]:
    """Yields the address, and the password of all the demo's accounts, which is new each time."""
    stage(exercise)
    password = secrets.token_urlsafe(12)
    for name, role in USERS.items():
        exercise.gallery.accounts.set(name, role, password)
    with serve_workbench(exercise.gallery, exercise.store, exercise.service.wake_matcher, "127.0.0.1", port) as address:
        yield address, password

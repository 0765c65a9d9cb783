"""The demo's plot: intake at one kit, then the same bodies at another with their tags lost."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from edgeiris.demo.exercise import Exercise, wait_for_none
from edgeiris.evaluation.scoring import find_samples
from edgeiris.kit.devices.mock import MockSensor
from edgeiris.kit.rehearsal import Scene, drawn, rehearse, replayed

DRAWN_BODIES = 4


@dataclass
class Story:
    """Every visit has a number of its own, so neither kit nor gallery is told the answer."""

    intakes: list[Scene] = field(default_factory=list)
    rechecks: list[Scene] = field(default_factory=list)
    truth: dict[str, str] = field(default_factory=dict)  # From body number to whose it is. For scoring only.

    def tag(self, owner: str, *, recheck: bool) -> str:
        """The next number."""
        tag = f"LOST-{len(self.rechecks) + 1:03}" if recheck else f"PM-{len(self.intakes) + 1:06}"
        self.truth[tag] = owner
        return tag


def drawn_story() -> Story:
    """Synthetic bodies, and one stranger who was never taken in."""
    story, sensor = Story(), MockSensor(seed=0)
    for n in range(DRAWN_BODIES):
        story.intakes.append(drawn(story.tag(f"body {n}", recheck=False), sensor, eyes_of=f"body {n}"))
    for n in (2, 0, DRAWN_BODIES, 3, 1):
        story.rechecks.append(drawn(story.tag(f"body {n}", recheck=True), sensor, "transfer", eyes_of=f"body {n}"))
    return story


def story_from(folder: Path) -> Story:
    """The first image of each eye is its intake, and the others are re-checks."""
    story, by_eye = Story(), defaultdict(list)
    for sample in find_samples(folder):
        by_eye[sample.eye].append(sample.path)
    for eye, (first, *later) in by_eye.items():
        story.intakes.append(replayed(story.tag(eye, recheck=False), first))
        for path in later:
            story.rechecks.append(replayed(story.tag(eye, recheck=True), path, purpose="transfer"))
    return story


def play(story: Story, exercise: Exercise, on_visit: Callable[[], object]) -> None:
    """The second kit starts once the first one's templates have reached it."""
    site, mortuary = exercise.site, exercise.mortuary
    rehearse(site, story.intakes, on_visit)
    exercise.settle()
    wait_for_none(lambda: len(site.recorder.known) - len(mortuary.recorder.known), "templates to reach the second kit")
    rehearse(mortuary, story.rechecks, on_visit)
    exercise.settle()

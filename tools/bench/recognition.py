"""Image to template, in Python."""

from dataclasses import replace

import cv2

import edgeiris
from tools.bench.measuring import milliseconds, report
from tools.bench.setup import Setup
from tools.spoiled_pairs import stored


def run(setup: Setup) -> None:
    """OSIRIS takes 1.8 times as long as JPEG 2000 encoding on the same frames, which makes that call its yardstick."""
    frames = setup.frames
    edgeiris.enroll(frames[0])
    ours, yardstick = (
        milliseconds(edgeiris.enroll, frames * 3),
        milliseconds(lambda frame: cv2.imencode(".jp2", frame), frames),
    )
    report("enroll, 640x480", ours, "ms")
    report('cv2.imencode(".jp2") of the same frames', yardstick, "ms")
    report("ratio", ours / yardstick, "")
    report("segment", milliseconds(edgeiris.segment, frames), "ms")
    report("segment and assess", milliseconds(edgeiris.assess, frames), "ms")
    kept = [stored(template) for template in setup.templates]
    for name, probes in (("a fresh template", setup.templates), ("a stored one", kept)):
        took = milliseconds(lambda template: edgeiris.compare(replace(template), kept[0]), probes)
        report(f"compare {name} with a stranger's", took, "ms")
    for side, name in ((3.2, "ten times the pixels"), (12.7, "50 megapixels")):
        large = (cv2.resize(frame, None, fx=side, fy=side) for frame in frames[:5])
        report(f"enroll, {name}", milliseconds(edgeiris.enroll, large), "ms")  # type: ignore[arg-type]

"""Count what a large search loses: the `val` templates, hidden among a million strangers made from `train`."""

import argparse
import json
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import numpy as np
from rich.progress import track

from edgeiris import Index, NoIrisError, compare, enroll, read_image
from edgeiris.images import find_images
from tools.spoiled_pairs import enrol_with_spoiled_copy, stored
from tools.strangers import strangers


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds images/SET/SPLIT/EYE/")
    parser.add_argument("--strangers", type=int, default=1_000_000)
    parser.add_argument("--every", type=int, default=25, help="search with every Nth living image, and all the dead")
    options, index, donors = parser.parse_args(), Index(), []
    paths = find_images(options.data / "images")
    # IIT Delhi lists some eyes in both splits, and a quarter of one is enough to match.
    for path in track(
        [path for path in paths if path.parts[-3] == "train" and path.parts[-4] != "iitd"][::5], "Donors"
    ):
        with suppress(NoIrisError):
            donors.append(enroll(read_image(path), spectrum="nir", origin="living"))
    captures = [
        enrol_with_spoiled_copy(path, n)
        for n, path in enumerate(track([p for p in paths if p.parts[-3] == "val"], "Enrolling"))
    ]
    hidden = dict(
        zip(np.random.default_rng(0).choice(options.strangers, len(captures), replace=False), captures, strict=True)
    )
    for n, stranger in enumerate(strangers(donors, options.strangers)):
        index.add(str(n), stranger)
        if n in hidden and (template := hidden[n].clean):
            index.add(str(hidden[n].path), template)

    counts: dict[str, Counter[str]] = defaultdict(Counter)
    dead = [capture for capture in captures if capture.eye.startswith("postmortem")]
    for capture in track(dead + captures[:: options.every], "Searching"):
        group = "post-mortem" if capture in dead else "living"
        mates = {
            str(c.path): stored(c.clean) for c in captures if c.clean and c.eye == capture.eye and c is not capture
        }
        for kind, probe in ((group, capture.clean), ("spoiled", capture.spoiled)):
            if probe:
                screened, exhaustive = (
                    {c.key for c in index.search(probe, 50, exhaustive=flag) if c.verdict == "consistent"}
                    for flag in (False, True)
                )
                one_by_one = {
                    key
                    for key, mate in mates.items()
                    if compare(probe, mate, comparisons=len(index)).verdict == "consistent"
                }
                counts[kind].update(
                    probes=1,
                    consistent=len(one_by_one),
                    lost_by_the_short_list=len(one_by_one - exhaustive),
                    lost_by_screening=len(one_by_one & exhaustive - screened),
                    strangers=sum(map(str.isdecimal, exhaustive)),
                )
    print(json.dumps(counts))


if __name__ == "__main__":
    main()

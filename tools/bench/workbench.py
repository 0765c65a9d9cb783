"""Each page and API call of a running workbench, with many cases on file."""

import base64
import random
import secrets
from contextlib import closing
from functools import partial

import httpx
import numpy as np

from edgeiris.demo.broker import free_port
from edgeiris.gallery.casework import deriving
from edgeiris.gallery.casework.cases import Cases
from edgeiris.gallery.casework.tables import candidates, eyes
from edgeiris.gallery.folder import GalleryFolder, Workbench
from edgeiris.images import encode_png
from edgeiris.iris.template import Origin
from edgeiris.parallel import batches
from edgeiris.records.database import insert_new
from edgeiris.records.events import Match
from tools.bench.measuring import milliseconds, report
from tools.bench.setup import Setup
from tools.processes import EDGEIRIS, Process, is_listening, wait_for
from tools.simulated_kits import capture_event
from tools.strangers import unrelated

SHOWN, REQUESTS = 20, 40


def fill(gallery: GalleryFolder, setup: Setup, cases: int) -> list[str]:
    """Half bodies and half missing people, as real signed records. Returns the ids of those with full images.

    Matching so many would take too long, so candidates are drawn at random. One body in twenty has a match.
    """
    rng, ids, last = random.Random(0), [], setup.templates[0]
    with closing(gallery.open_store()) as store, store.writing() as ledger:
        for batch in batches(enumerate(unrelated(setup.templates, cases)), 1000):
            written = []
            for n, stranger in batch:
                origin: Origin = "living" if n % 2 else "postmortem"
                last = last if (matching := n % 40 == 1) else stranger
                image = encode_png(setup.frames[n]) if n < SHOWN else b"x"
                written.append(ledger.write(capture_event(f"CASE-{n}", last, origin), attachment=image))
                ids.append(written[-1].id)
                if matching:
                    written.append(ledger.write(Match(f"CASE-{n - 1}", ids[-2], f"CASE-{n}", ids[-1], origin, cases)))
            deriving.enter(Cases(ledger, gallery.calibration), written)
        ledger.db.execute(eyes.update().values(unsearched=False))
        pairs = [
            {
                "probe": probe,
                "candidate": other,
                "verdict": "inconclusive",
                "near_miss": False,
                "distance": 0.45,
                "comparisons": cases,
            }
            for probe in ids[::2]
            for other in rng.sample(ids, 10)
        ]
        insert_new(ledger.db, candidates, pairs)
    return ids[:SHOWN]


def run(setup: Setup) -> None:
    """At the 95th percentile."""
    for cases in (max(SHOWN, setup.sized(10_000)), max(SHOWN + 1, setup.sized(100_000))):
        gallery, port, password = setup.incident(f"gallery-{cases}"), free_port(), secrets.token_hex()
        gallery.change_settings(workbench=Workbench(port=port))
        ids = fill(gallery, setup, cases)
        gallery.accounts.set("examiner", "examiner", password)
        gallery.accounts.set("admin", "admin", password)
        print(f"  with {cases:,} cases:")
        with closing(
            Process([*EDGEIRIS, "gallery", "run", "--serve", "--dir", gallery.path], setup.folder / "log")
        ) as worker:
            worker.start()
            wait_for(partial(is_listening, port))
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=600) as client:
                time_requests(client, password, ids, setup.frames[0].shape)


def time_requests(client: httpx.Client, password: str, ids: list[str], shape: tuple[int, ...]) -> None:
    """Each for a range of cases."""

    def log_in(name: str) -> None:
        client.headers["X-CSRF-Token"] = client.post("/api/login", json={"name": name, "password": password}).json()[
            "csrf"
        ]

    def timed(path: str, content: dict[str, object] | None = None) -> None:
        def ask(n: int) -> None:
            values = {"n": (n := 2 * n % SHOWN), "a": ids[n], "b": ids[n + 1], "new": secrets.token_hex(4)}
            filled = content and {
                key: value.format(**values) if isinstance(value, str) else value for key, value in content.items()
            }
            client.request("POST" if content else "GET", path.format(**values), json=filled).raise_for_status()

        report(f"{'POST' if content else 'GET'} {path}", milliseconds(ask, range(REQUESTS), percentile=95), "ms")

    log_in("examiner")
    client.post("/api/mends", json={"action": "hours", "body": "CASE-0", "value": "1"}).raise_for_status()
    wait_for(lambda: not client.get("/api/overview").json()["awaiting_matching"], 1800, 1)  # The index is built by now.
    for path in (
        "/",
        "/cases",
        "/cases?find=9{n}9",
        "/case?body=CASE-{n}",
        "/pairs/{a}/{b}",
        "/pairs/{a}/{b}/report",
        "/captures/{a}/correct",
    ):
        timed(path)
    for path in (
        "overview",
        "cases?origin=living",
        "case?body=CASE-{n}",
        "pairs/{a}/{b}",
        "pairs/{a}/{b}/agreement.png",
        "changes",
    ):
        timed(f"/api/{path}")
    for name in ("picture", "outlined", "strip", "hidden"):
        timed(f"/api/captures/{{a}}/{name}.png")
    timed("/api/conclusions", {"a": "{a}", "b": "{b}", "outcome": "inconclusive", "reasons": "benchmark"})
    timed("/api/aliases", {"body": "CASE-{n}", "alias": "OLD-{new}"})
    timed("/api/mends", {"action": "hours", "body": "CASE-{n}", "value": "12"})
    pupil, iris = ([[320 + r * np.cos(t), 240 + r * np.sin(t)] for t in range(6)] for r in (40, 100))
    hidden = base64.b64encode(encode_png(np.zeros(shape, np.uint8))).decode()
    timed("/api/captures/{a}/corrections", {"pupil": pupil, "iris": iris, "hidden": hidden})
    log_in("admin")
    for path in ("/audit", "/quarantine"):
        timed(path)

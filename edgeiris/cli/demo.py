"""`edgeiris demo`."""

import threading
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeiris.cli.output import AsJson, note, progress, show

if TYPE_CHECKING:
    from edgeiris.demo.exercise import Exercise
    from edgeiris.demo.outcome import Outcome

app = typer.Typer()
DEFAULT_PICTURE = Path("edgeiris-demo.png")


@app.command()
def demo(
    images: Annotated[Path | None, typer.Option(help="A folder for each eye. Without it, synthetic eyes.")] = None,
    picture: Annotated[
        Path | None, typer.Option(help=f"Where to draw the result [without --json: {DEFAULT_PICTURE}].")
    ] = None,
    serve: Annotated[bool, typer.Option("--serve", help="Then leave the workbench open, until Ctrl-C.")] = False,
    port: Annotated[int, typer.Option(min=0, max=65535, help="For --serve; 0 picks a free one.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Run the whole flow on this machine: a broker, a gallery and two kits."""
    from tempfile import TemporaryDirectory

    from edgeiris.demo.exercise import exercise
    from edgeiris.demo.outcome import score
    from edgeiris.demo.picture import draw
    from edgeiris.demo.story import drawn_story, play, story_from
    from edgeiris.files import write_durably
    from edgeiris.images import encode_png
    from edgeiris.kit.capture.signals import Report, Signal

    def tell_of_faults(report: Report) -> None:
        if report.signal is Signal.FAULT:
            note(*report.lines)

    story = story_from(images) if images else drawn_story()
    picture = picture or (None if as_json else DEFAULT_PICTURE)
    with TemporaryDirectory(prefix="edgeiris-") as folder, exercise(Path(folder)) as running:
        for kit in (running.site, running.mortuary):
            kit.round.listeners.append(tell_of_faults)
        with progress("Intake and re-checks", len(story.intakes) + len(story.rechecks)) as advance:
            play(story, running, advance)
        outcome = score(story, running)
        if as_json:
            show(outcome, as_json)
        else:
            _tell(outcome)
        if picture:
            with running.store.reading() as ledger:
                write_durably(picture, encode_png(draw(ledger, outcome)), replace=True)
            note(f"The picture is in {picture}")
        if serve:
            _serve(running, port)


def _serve(running: "Exercise", port: int) -> None:
    from edgeiris.demo.workbench import BADLY_OUTLINED, USERS, open_workbench
    from edgeiris.systemd import stop_on_signals

    with open_workbench(running, port) as (address, password):
        stop_on_signals((stopping := threading.Event()).set)
        note(f"The workbench is at {address}. Log in as {', '.join(USERS)} with the password {password}")
        note(f"Try mending the outline of {BADLY_OUTLINED}. Ctrl-C ends the demo and deletes its cases.")
        stopping.wait()


def _tell(outcome: "Outcome") -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table("Re-check", "Eye", "Consistent with", "Distance", "Truth", title="Bodies that came with no tag")
    for result in outcome.results:
        truth = "right" if result.found else "MISSED" if result.seen_before else "right: a stranger"
        distance = "" if result.distance is None else f"{result.distance:.3f}"
        table.add_row(
            result.body, result.side, result.closest_body, distance, "FALSE MATCH" if result.false_matches else truth
        )
    Console().print(table)
    print(
        f"Stored at the gallery: {outcome.stored_at_gallery} of {outcome.captured} captures",
        f"Re-checks found: {outcome.rechecks_found} of {outcome.rechecks}, with {outcome.false_matches} false matches",
        f"Templates: {outcome.template_bytes:,} bytes",
        f"Compressed images: {outcome.compressed_bytes:,} bytes, at most {outcome.max_bpp:.3f} bits per pixel",
        f"Lossless originals, sent last: {outcome.original_bytes:,} bytes",
        f"Sent in all, signed and encrypted: {outcome.bytes_sent:,} bytes",
        sep="\n",
    )

"""`edgeiris gallery ...`: setting up and running an incident."""

import getpass
import socket
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edgeiris.cli.output import AsJson, log_progress, note, progress, show
from edgeiris.cli.verification import verify_store
from edgeiris.errors import InvalidValueError

if TYPE_CHECKING:
    from edgeiris.gallery.folder import GalleryFolder
    from edgeiris.records.store import Store

app = typer.Typer(help="Set up, run and operate the central gallery.", no_args_is_help=True)
Folder = Annotated[Path, typer.Option("--dir", "-d", envvar="EDGEIRIS_GALLERY", help="The gallery's folder.")]
Hosts = Annotated[
    list[str] | None, typer.Option("--host", help="A name or address that kits reach the broker at. Repeatable.")
]
HERE = Path("gallery")


def gallery_at(folder: Path) -> "GalleryFolder":
    """The gallery in a folder."""
    from edgeiris.gallery.folder import GalleryFolder

    return GalleryFolder(folder)


@contextmanager
def opened(folder: Path) -> Iterator[tuple["GalleryFolder", "Store"]]:
    """The gallery in a folder, with its store."""
    from edgeiris.gallery.admin.erasure import open_store

    gallery = gallery_at(folder)
    with closing(open_store(gallery)) as store:
        yield gallery, store


def catch_up(gallery: "GalleryFolder", store: "Store") -> None:
    """Match what a command has added, unless a running gallery will."""
    from edgeiris.gallery.casework.deriving import awaiting_matching
    from edgeiris.gallery.casework.matcher import match_backlog

    with store.reading() as ledger:
        waiting = awaiting_matching(ledger)
    with progress("Matching", waiting) as advance:
        match_backlog(gallery, store, advance)


@app.command()
def init(
    name: Annotated[str, typer.Argument(help="The incident's name.")],
    folder: Folder = HERE,
    hosts: Hosts = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8883,
    exercise: Annotated[
        bool, typer.Option("--exercise", help="Allow simulated captures. It cannot become real.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Make an incident's keys, and a Mosquitto configuration with TLS and access rules."""
    from edgeiris.gallery.folder import GalleryFolder

    gallery = GalleryFolder.create(folder, name, exercise=exercise, hosts=hosts or [socket.gethostname()], port=port)
    gallery.open_store().close()
    show(
        {"incident": gallery.keys.incident, "broker_configuration": str(gallery.broker_folder / "mosquitto.conf")},
        as_json,
    )
    note(f"Copy {gallery.keys_file.parent} to a safe place now: without it, nothing in this incident can be read.")


@app.command()
def add_kit(
    name: str,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="[default: NAME.token]")] = None,
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Register a kit, and write the token that provisions it."""
    token = output or Path(f"{name}.token")
    keys = gallery_at(folder).add_kit(name, token)
    show({"token": str(token), "phone_page_password": keys.console_password}, as_json)


@app.command()
def revoke(name: str, folder: Folder = HERE) -> None:
    """Stop trusting a kit: it gets no more templates, and its records go to quarantine."""
    gallery_at(folder).revoke(name)
    note(f"{name} is revoked")


@app.command()
def renew_broker(hosts: Hosts = None, folder: Folder = HERE) -> None:
    """Write Mosquitto's files again, for new addresses or after moving the folder."""
    gallery_at(folder).renew_broker(hosts or [])
    note("Restart Mosquitto to use them")


@app.command()
def run(
    folder: Folder = HERE,
    shared: Annotated[bool, typer.Option("--shared", help="Share the kits' messages with other workers.")] = False,
    serve: Annotated[bool, typer.Option("--serve", help="Also serve the workbench.")] = False,
) -> None:
    """Take in records, give receipts, match, and pass templates on."""
    from edgeiris.gallery.service import Service
    from edgeiris.systemd import Notifier, stop_on_signals

    log_progress()
    with opened(folder) as (gallery, store), ExitStack() as stack:
        service, notifier = Service(gallery, store, shared=shared), Notifier()
        stop_on_signals(service.stop)
        if serve:
            from edgeiris.gallery.workbench.app import serve_workbench

            where = gallery.settings.workbench.host, gallery.settings.workbench.port
            address = stack.enter_context(serve_workbench(gallery, store, service.wake_matcher, *where))
            note(f"the workbench is at {address}")
        notifier.send("READY=1")
        note(f"the gallery of incident {gallery.keys.incident.id} is ready")
        service.run(notifier.feed_watchdog)


@app.command()
def status(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Show kits, counts and alerts."""
    from edgeiris.gallery.admin.status import status

    with opened(folder) as (gallery, store), store.reading() as ledger:
        found = status(gallery, ledger)
    show(found if as_json else {**vars(found), "alerts": [f"{a.code}  {a.text}" for a in found.alerts]}, as_json)


@app.command()
def verify(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Check every signature, link and image hash, and name the gaps."""
    with opened(folder) as (gallery, store):
        verify_store(store, gallery.public_keys(), as_json)


@app.command()
def quarantine(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """List the records that await a person's review, and the latest rejected messages."""
    from edgeiris.gallery.ingest.quarantine import held, rejected

    with opened(folder) as (_, store), store.reading() as ledger:
        show({"held": held(ledger), "rejected": rejected(ledger)}, as_json)


@app.command()
def accept(
    reason: Annotated[str, typer.Option(help="Why they can be trusted. It goes on record.")],
    records: Annotated[list[str] | None, typer.Argument(help="Record ids.")] = None,
    kit: Annotated[str | None, typer.Option(help="All of this kit's, in place of ids.")] = None,
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Let quarantined records into the cases."""
    from edgeiris.gallery.ingest import quarantine

    with opened(folder) as (gallery, store):
        with store.writing() as ledger:
            ids = records or (quarantine.acceptable(ledger, kit) if kit else [])
            quarantine.accept(ledger, ids, reason, getpass.getuser())
        catch_up(gallery, store)
    show({"accepted": len(ids)}, as_json)


@app.command()
def import_bundle(
    bundle: Path,
    reply: Annotated[Path | None, typer.Option(help="The bundle to carry back [default: BUNDLE.reply].")] = None,
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Take in a kit's bundle, and write its receipts and templates."""
    from edgeiris.gallery.ingest.bundles import take_bundle

    reply = reply or bundle.with_name(f"{bundle.name}.reply")
    with opened(folder) as (gallery, store):
        taken = take_bundle(gallery, store, bundle, reply)
    show({**vars(taken), "reply": str(reply)}, as_json)
    if taken.rejected:
        raise InvalidValueError(f"{taken.rejected} messages were rejected; `gallery quarantine` says why")


@app.command()
def seed(kit: str, bundle: Path, folder: Folder = HERE) -> None:
    """Write a bundle of every template that a kit should hold."""
    from edgeiris.gallery.ingest.bundles import seed

    with opened(folder) as (gallery, store):
        seed(gallery, store, kit, bundle)


@app.command()
def recover(
    card: Annotated[Path, typer.Argument(help="A kit's kit.db.")], folder: Folder = HERE, as_json: AsJson = False
) -> None:
    """Take in a kit's records straight from its card, when its token is lost."""
    from edgeiris.gallery.ingest.bundles import recover_card

    with opened(folder) as (gallery, store):
        show(recover_card(gallery, store, card), as_json)


@app.command()
def backup(file: Path, folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Copy the database, encrypted, while the gallery runs. The keys are not in it."""
    from edgeiris.records.backups import back_up

    with opened(folder) as (_, store):
        show({"records": back_up(store, file)}, as_json)


@app.command()
def restore(file: Path, folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Fill an empty database from a backup. Kits send again what it lacks. Stop the gallery first."""
    from edgeiris.records import backups

    with closing(gallery_at(folder).open_store()) as store, gallery_at(folder).stopped():
        restored = backups.restore(store, file)
    with opened(folder) as (gallery, store):
        catch_up(gallery, store)
    show({"records": restored}, as_json)


@app.command()
def rebuild(folder: Folder = HERE) -> None:
    """Write the cases, findings, candidates and indexes again, from the records alone. Stop the gallery first."""
    from edgeiris.gallery.casework.rebuilding import rebuild

    with closing(gallery_at(folder).open_store()) as store:
        rebuild(gallery_at(folder), store)
    with opened(folder) as (gallery, store):
        catch_up(gallery, store)
    note("The derived tables are rebuilt")


@app.command()
def erase(
    body: str,
    living: Annotated[bool, typer.Option("--living", help="The case is in the ante-mortem collection.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Erase one case for good, here and on every kit. Its signed headers stay."""
    from edgeiris.gallery.admin.erasure import erase_case

    if not yes:
        typer.confirm(
            f"Erase every image and template of {body!r}, under all its numbers? This cannot be undone",
            abort=True,
            err=True,
        )
    with opened(folder) as (gallery, store):
        erased = erase_case(gallery, store, body, "living" if living else "postmortem", getpass.getuser())
        catch_up(gallery, store)
    show({"records_erased": erased}, as_json)

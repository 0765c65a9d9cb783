"""`edgeiris gallery ...`: bringing cases in and out, and who may examine them."""

import getpass
import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from edgeiris.cli.files import Agency, Destination, ImageType, TransactionType
from edgeiris.cli.gallery import HERE, Folder, catch_up, gallery_at, opened
from edgeiris.cli.output import AsJson, note, progress, show

app = typer.Typer()
DateOrder = Annotated[Literal["day-first", "month-first"] | None, typer.Option(help="For dates such as 01/02/2027.")]


@app.command("import")
def import_images(
    source: Annotated[Path, typer.Argument(help="A folder or a file: images, ISO records, ANSI/NIST transactions.")],
    listing: Annotated[
        Path | None, typer.Option("--list", help="CSV or xlsx, with columns file and reference.")
    ] = None,
    postmortem: Annotated[bool, typer.Option("--postmortem", help="These are bodies, not missing people.")] = False,
    spectrum: Annotated[
        Literal["nir", "visible"] | None, typer.Option(help="Where neither list nor file says.")
    ] = None,
    date_order: DateOrder = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how each file would be filed, and stop.")] = False,
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Import ante-mortem images. Run it again to resume; status 1 means that some files were not used."""
    from edgeiris.gallery.transfer.import_plan import plan
    from edgeiris.gallery.transfer.importing import Imported, Importer

    planned = plan(source, listing, date_order)
    if dry_run:
        show(
            {"files": planned.items, "left_out": planned.left_out},
            as_json,
        )
        return
    with opened(folder) as (gallery, store):
        importer = Importer(store, "postmortem" if postmortem else "living", getpass.getuser(), spectrum)
        with progress("Importing", len(planned.items)) as advance:
            report = importer.run(planned.items, Imported(left_out=planned.left_out), advance)
        catch_up(gallery, store)
    show(report, as_json)
    if report.not_used:
        raise typer.Exit(1)


@app.command()
def export(
    output: Annotated[Path, typer.Argument(help="A new folder.")],
    kind: Annotated[Literal["iso", "an2", "png", "csv"], typer.Option("--format")] = "png",
    bodies: Annotated[list[str] | None, typer.Option("--body", help="Only this case. Repeatable.")] = None,
    living: Annotated[bool, typer.Option("--living", help="The ante-mortem collection.")] = False,
    image_type: ImageType = None,
    agency: Agency = "EDGEIRIS",
    destination: Destination = "UNKNOWN",
    transaction_type: TransactionType = "UNSPECIFIED",
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Write captures as standard files, unencrypted, with a CSV list of them."""
    from edgeiris.gallery.admin.audit import log_action
    from edgeiris.gallery.transfer import exporting
    from edgeiris.interchange.nist import Agencies

    agencies = Agencies(agency, destination, transaction_type)
    with opened(folder) as (gallery, store):
        catch_up(gallery, store)
        with store.writing() as ledger:
            cases = exporting.cases_in(ledger, "living" if living else "postmortem", bodies or [])
            log_action(ledger, getpass.getuser(), f"exported {len(cases)} cases from the command line")
        with store.reading() as ledger, progress("Exporting", len(cases)) as advance:
            report = exporting.export(ledger, cases, output, kind, int(image_type or 1), agencies, advance)
    show(report, as_json)
    if report.not_exported:
        raise typer.Exit(1)


@app.command()
def reenrol(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Remake templates from the originals after an encoder change, and send them to the kits."""
    from edgeiris.gallery.casework.reenrolling import reenrol

    with opened(folder) as (gallery, store):
        with progress("Enrolling", None) as advance:
            report = reenrol(store, getpass.getuser(), advance)
        catch_up(gallery, store)
    show(report, as_json)


@app.command()
def reconcile(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Compare every body with every other and with every missing person, and queue what is consistent."""
    from edgeiris.gallery.casework.reconciling import Reconciliation

    with opened(folder) as (gallery, store):
        catch_up(gallery, store)
        work = Reconciliation(gallery, store)
        with progress("Comparing", work.pairs) as advance:
            show(work.run(advance), as_json)


@app.command()
def move(
    url: Annotated[str, typer.Argument(help="An empty PostgreSQL database.")],
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Copy the incident into PostgreSQL, check the copy, and switch to it. Stop the gallery first."""
    from edgeiris.gallery.admin.postgresql import move

    with opened(folder) as (gallery, store):
        show({"records": move(gallery, store, url)}, as_json)
    note("The old database is still there. Delete it once you are satisfied: erasures no longer reach it.")


@app.command()
def add_user(
    name: str,
    role: Annotated[Literal["viewer", "examiner", "board", "admin"], typer.Option()] = "viewer",
    folder: Folder = HERE,
) -> None:
    """Add a workbench account, or change one. The password is asked for, or read from a pipe."""
    accounts = gallery_at(folder).accounts
    if sys.stdin.isatty():
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    else:
        password = sys.stdin.readline().rstrip("\r\n")
    accounts.set(name, role, password)
    note(f"{name} can now log in, as {role}")


@app.command()
def remove_user(name: str, folder: Folder = HERE) -> None:
    """Remove a workbench account."""
    gallery_at(folder).accounts.remove(name)

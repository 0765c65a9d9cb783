"""`edgeiris gallery ...`: bringing cases in and out, and who may examine them."""

import getpass
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgeiris.cli import mending
from edgeiris.cli.files import Agency, Destination, ImageType, TransactionType
from edgeiris.cli.gallery import HERE, Folder, catch_up, gallery_at, opened
from edgeiris.cli.output import AsJson, note, progress, show

if TYPE_CHECKING:
    from edgeiris.gallery.folder import GalleryFolder
    from edgeiris.records.store import Store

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
        importer = Importer(store, "postmortem" if postmortem else "living", getpass.getuser(), spectrum, planned.visit)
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
    unplaced: Annotated[
        bool, typer.Option("--unplaced", help="Only the visits that are not known to show their number's body.")
    ] = False,
    image_type: ImageType = None,
    agency: Agency = "EDGEIRIS",
    destination: Destination = "UNKNOWN",
    transaction_type: TransactionType = "UNSPECIFIED",
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Write captures as standard files, unencrypted, with a CSV list of them."""
    from edgeiris.gallery.admin.audit import log_action
    from edgeiris.gallery.casework.cases import Cases
    from edgeiris.gallery.transfer import exporting
    from edgeiris.interchange.nist import Agencies

    agencies = Agencies(agency, destination, transaction_type)
    wanted = exporting.Wanted("living" if living else "postmortem", kind, int(image_type or 1), agencies, unplaced)
    with opened(folder) as (gallery, store):
        catch_up(gallery, store)
        with store.writing() as ledger:
            numbers = exporting.numbers_to_export(Cases(ledger, gallery.calibration), wanted.origin, bodies or [])
            log_action(ledger, getpass.getuser(), f"exported {len(numbers)} cases from the command line")
        with store.reading() as ledger, progress("Exporting", len(numbers)) as advance:
            report = exporting.export(Cases(ledger, gallery.calibration), numbers, output, wanted, advance)
    show(report, as_json)
    if report.not_exported:
        raise typer.Exit(1)


@app.command()
def case(body: str, folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Show a body's visits, findings and mends, with their codes."""
    with opened(folder) as (gallery, store):
        _show_case(gallery, store, body, as_json)


@app.command(epilog=mending.EXAMPLES)
def mend(
    action: mending.Action,
    body: str,
    value: mending.Value = "",
    code: mending.Code = "",
    reason: mending.Reason = "",
    folder: Folder = HERE,
    as_json: AsJson = False,
) -> None:
    """Mend a slip with a new signed record, which reaches every kit."""
    from edgeiris.cases.mends import Mend
    from edgeiris.gallery.admin.audit import log_action
    from edgeiris.gallery.casework import examining
    from edgeiris.gallery.casework.cases import Cases

    wanted, user = Mend(action, body, value, code, reason), getpass.getuser()
    with opened(folder) as (gallery, store):
        catch_up(gallery, store)
        with store.writing() as ledger:
            record = examining.mend(Cases(ledger, gallery.calibration), wanted, user)
            log_action(ledger, user, f"mended a case from the command line: {action}", record.id)
        _show_case(gallery, store, wanted.numbers[-1], as_json)


def _show_case(gallery: "GalleryFolder", store: "Store", body: str, as_json: bool) -> None:
    from edgeiris.cases.sheet import Sheet
    from edgeiris.gallery.casework.cases import Cases

    catch_up(gallery, store)
    with store.reading() as ledger:
        mending.show_case(Sheet.of(*Cases(ledger, gallery.calibration).open(body)), as_json)


@app.command()
def reenrol(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Remake templates from the originals after an encoder change, and send them to the kits."""
    from edgeiris.gallery.casework.reenrolling import reenrol

    with opened(folder) as (gallery, store):
        with progress("Enrolling", None) as advance:
            report = reenrol(gallery, store, getpass.getuser(), advance)
        catch_up(gallery, store)
    show(report, as_json)


@app.command()
def reconcile(folder: Folder = HERE, as_json: AsJson = False) -> None:
    """Compare every body with every other and with every missing person, and judge every case again."""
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

"""`edgeiris kit ...`."""

import sys
from contextlib import closing, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from edgeiris.cli import mending
from edgeiris.cli.mending import show_case
from edgeiris.cli.output import AsJson, log_progress, note, printable, show
from edgeiris.cli.verification import verify_store
from edgeiris.errors import InvalidValueError

if TYPE_CHECKING:
    from edgeiris.cases.mends import Mend
    from edgeiris.cases.sheet import Sheet
    from edgeiris.kit.capture.signals import Report
    from edgeiris.kit.config import Config

app = typer.Typer(help="Run and operate a field kit.", no_args_is_help=True)
ConfigFile = Annotated[
    Path | None, typer.Option("--config", "-c", help="[default: /etc/edgeiris/kit.toml, if it exists]")
]
Token = Annotated[str | None, typer.Option(help="The kit's token, in place of the configured one.")]
Data = Annotated[str | None, typer.Option(help="The kit's folder, in place of the configured one.")]


def configured(path: Path | None, **overrides: object) -> "Config":
    """The configuration, with what the command line changes."""
    from edgeiris.kit.config import load_config

    return load_config(path, **{name: value for name, value in overrides.items() if value is not None})


@app.command()
def run(
    config: ConfigFile = None,
    token: Token = None,
    data: Data = None,
    link: Annotated[Literal["lan", "cellular", "satellite"] | None, typer.Option(help="The link's profile.")] = None,
    mock: Annotated[
        int | None, typer.Option(min=0, help="Exercises: use the mock sensor, and first take in N drawn bodies.")
    ] = None,
    replay: Annotated[Path | None, typer.Option(help="Exercises: first take in every image in this folder.")] = None,
    until_sent: Annotated[
        bool, typer.Option("--until-sent", help="Exit once the link has nothing left to carry.")
    ] = False,
) -> None:
    """Run the daemon: capture, match, store and send."""
    from msgspec.structs import replace

    from edgeiris.kit.daemon import Daemon
    from edgeiris.systemd import Notifier, stop_on_signals

    log_progress()
    settings, notifier = configured(config, token=token, data=data, link=link), Notifier()
    if rehearsing := mock is not None or replay is not None:
        from edgeiris.kit import rehearsal

        settings = replace(settings, sensor=replace(settings.sensor, type="mock"))
    scenes = rehearsal.replayed_folder(replay, settings.sensor.spectrum) if replay else []
    daemon = Daemon(settings)
    stop_on_signals(daemon.stop)
    with daemon:
        daemon.round.listeners.append(partial(_print_report, to_the_card=notifier.in_service))
        notifier.send("READY=1")
        note(f"{daemon.store.keys.name} is ready")
        if rehearsing:
            rehearsal.rehearse(daemon, chain(scenes, rehearsal.new_bodies(daemon, mock or 0)), notifier.feed_watchdog)
        daemon.run(notifier.feed_watchdog, until_sent=until_sent)
        notifier.send("STOPPING=1")


def _print_report(report: "Report", *, to_the_card: bool) -> None:
    from edgeiris.kit.capture.signals import Signal

    text = report.signal.value.headline if to_the_card else printable(str(report))  # Any line may name a body.
    with suppress(OSError):  # A closed or full log must not stop the work.
        print(text, file=sys.stderr if report.signal is Signal.FAULT else sys.stdout, flush=True)


@app.command()
def capture(
    body: Annotated[
        str | None, typer.Argument(help="A body number. Without it, tags and commands are read as typed.")
    ] = None,
    purpose: Annotated[Literal["intake", "transfer", "release"] | None, typer.Option()] = None,
    hours: Annotated[str | None, typer.Option(help="Since death, at most.")] = None,
    config: ConfigFile = None,
    data: Data = None,
) -> None:
    """Work the running daemon from a terminal. Enter captures; EI:NEXT passes over an eye."""
    from edgeiris.kit.console.terminal import Terminal

    terminal = Terminal(configured(config, data=data).control_socket, lambda line: print(printable(line), flush=True))
    if not terminal.work(sys.stdin, body, purpose, hours):
        raise typer.Exit(1)


@app.command()
def case(body: str, config: ConfigFile = None, data: Data = None, as_json: AsJson = False) -> None:
    """Show a body's visits, findings and mends, with their codes. The daemon must be running."""
    show_case(_ask_daemon(configured(config, data=data), body), as_json)


@app.command(epilog=mending.EXAMPLES)
def mend(
    action: mending.Action,
    body: str,
    value: mending.Value = "",
    code: mending.Code = "",
    reason: mending.Reason = "",
    config: ConfigFile = None,
    data: Data = None,
    as_json: AsJson = False,
) -> None:
    """Mend a slip with a new signed record, with or without a link. The daemon must be running."""
    from edgeiris.cases.mends import Mend, check_reason

    check_reason(wanted := Mend(action, body, value, code, reason))
    show_case(_ask_daemon(configured(config, data=data), wanted.numbers[-1], wanted), as_json)


def _ask_daemon(settings: "Config", body: str, mend: "Mend | None" = None) -> "Sheet":
    from edgeiris.kit.console.control import Command, send

    state = send(settings.control_socket, Command(mend=mend, case=body))
    if state.refusal or state.case is None:
        raise InvalidValueError(state.refusal)
    return state.case


@app.command()
def status(config: ConfigFile = None, token: Token = None, data: Data = None, as_json: AsJson = False) -> None:
    """Show what exists only on this kit."""
    from edgeiris.kit.status import status

    with closing(configured(config, token=token, data=data).open_store()) as store:
        show(status(store), as_json)


@app.command()
def verify(config: ConfigFile = None, token: Token = None, data: Data = None, as_json: AsJson = False) -> None:
    """Check every signature, link and image hash."""
    from edgeiris.records.keys import ERASURES

    with closing(configured(config, token=token, data=data).open_store()) as store:
        verify_store(store, {store.keys.name: store.keys.public_key, ERASURES: store.keys.gallery_key}, as_json)


@app.command()
def export_bundle(
    bundle: Path, config: ConfigFile = None, token: Token = None, data: Data = None, as_json: AsJson = False
) -> None:
    """Write all that the gallery lacks to one encrypted file."""
    from edgeiris.kit.uplink import bundles

    settings = configured(config, token=token, data=data)
    with closing(settings.open_store()) as store:
        show({"parts": bundles.export_bundle(store, settings.profile, bundle)}, as_json)


@app.command()
def import_bundle(
    bundle: Path, config: ConfigFile = None, token: Token = None, data: Data = None, as_json: AsJson = False
) -> None:
    """Take in the gallery's receipts and templates."""
    from edgeiris.kit.console import control
    from edgeiris.kit.uplink import bundles

    settings = configured(config, token=token, data=data)
    try:
        with closing(settings.open_store()) as store:
            show(bundles.import_bundle(store, settings.profile, bundle), as_json)
    finally:
        with suppress(InvalidValueError):  # No daemon is running, so none needs telling.
            control.send(settings.control_socket, control.Command("reload"))


@app.command()
def backup(
    file: Path, config: ConfigFile = None, token: Token = None, data: Data = None, as_json: AsJson = False
) -> None:
    """Copy the kit's records, still encrypted, while it runs."""
    from edgeiris.records.backups import back_up

    with closing(configured(config, token=token, data=data).open_store()) as store:
        show({"records": back_up(store, file)}, as_json)


@app.command()
def restore(
    file: Path, config: ConfigFile = None, token: Token = None, data: Data = None, as_json: AsJson = False
) -> None:
    """Fill an empty kit from a backup. Stop the kit first."""
    from edgeiris.files import sole_holder
    from edgeiris.records import backups

    settings = configured(config, token=token, data=data)
    with closing(settings.open_store()) as store, sole_holder(settings.daemon_lock) as stopped:
        if not stopped:
            raise InvalidValueError("the kit is running, and would not search the restored bodies; stop it first")
        show({"records": backups.restore(store, file)}, as_json)

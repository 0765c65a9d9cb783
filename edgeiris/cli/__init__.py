"""Commands, and no logic. Each imports what it needs when it runs, so that `--help` answers at once."""

import logging
import os
import sys
from typing import Annotated

import typer

from edgeiris.cli import cases, demo, files, gallery, kit, reports, study
from edgeiris.cli.output import printable
from edgeiris.errors import EdgeIrisError

_EXTRAS = {"psycopg": "postgresql", "brisque": "study"}
_EXTRAS |= dict.fromkeys(("fastapi", "jinja2", "openpyxl", "pydantic"), "gallery")

app = typer.Typer(
    help="Iris identification for disaster sites.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (demo.app, files.app, reports.app):
    app.add_typer(commands)
app.add_typer(kit.app, name="kit")
gallery.app.add_typer(cases.app)
app.add_typer(gallery.app, name="gallery")
app.add_typer(study.app, name="study")


@app.callback(invoke_without_command=True)
def options(version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False) -> None:
    """Those that need no command."""
    if version:
        from importlib import metadata

        print(f"edgeiris {metadata.version('edgeiris')}")
        raise typer.Exit


def main() -> None:
    """A refusal is one line on standard error, with status 1."""
    logging.basicConfig(format="%(message)s")
    os.environ.setdefault("OPENCV_FOR_THREADS_NUM", "1")  # Its threads would only compete with our workers.
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
    try:
        app()
    except (EdgeIrisError, OSError) as error:
        sys.exit(f"edgeiris: {printable(str(error))}")
    except ModuleNotFoundError as error:
        if not (extra := _EXTRAS.get((error.name or "").partition(".")[0])):
            raise
        sys.exit(f"edgeiris: this needs {error.name}; install edgeiris with its [{extra}] extra")

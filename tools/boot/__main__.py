"""`make boot-test`. docs/kit.md says what it shows, and what it cannot."""

import os
import platform
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

import typer

from tools.boot import disks, leaks
from tools.boot.disks import PROCESSORS, Processor
from tools.boot.machine import Machine
from tools.boot.site import BODIES, Site, pack_release
from tools.boot.steps import Day, expect


def main(
    kit: Annotated[Literal["arm64", "native"], typer.Option(help="The kit's processor.")] = "arm64",
    cuts: Annotated[int, typer.Option(min=1, max=2 * BODIES - 4, help="How often to cut the power.")] = 20,
    folder: Annotated[Path, typer.Option(help="For the disks.")] = Path("/var/tmp/edgeiris-boot-test"),
) -> None:
    """Install a kit and a gallery on virtual machines, and work them for a day."""
    host = next(processor for processor in PROCESSORS.values() if processor.machine == platform.machine())
    processor = host if kit == "native" else PROCESSORS[kit]
    with step("building the disks"):
        disks.equip_host(processor, host)
        (work := folder / processor.name).mkdir(parents=True, exist_ok=True)
        site = Site(work, _machine("kit", processor, host, work), _machine("gallery", host, host, work))
    with site:
        day = Day(site)
        for action in (
            site.install_gallery,
            site.install_kit,
            day.wait_for_the_token,
            day.take_in_a_body,
            day.learn_the_time,
            day.check_the_body,
            day.join_the_wifi,
        ):
            with step(action.__name__.replace("_", " ")):
                action()
        with step(f"cut the power {cuts} times"):
            day.cut_the_power(cuts)
        with step("upgrade"):
            day.upgrade()
        with step("deliver"):
            captures = day.deliver()
            day.use_the_terminal()
            exposure = day.exposure()
            site.kit.run("systemctl stop edgeiris-kit; sync; fsfreeze --freeze /")
    with step("search the card and the cable"):
        (in_the_clear, secrets), (strays, packets) = leaks.on_the_card(site), leaks.on_the_cable(site)
        expect("in the clear on the card", in_the_clear, [])
        expect("packets that were not for the broker", (strays[:20], packets > 0), ([], True))
    print(
        f"{processor.name} passed in {(time.time() - site.began) / 60:.0f} min: {day.cuts} power cuts, "
        f"{len(day.announced)} captures announced and none lost, {captures} delivered, 0 of {secrets} secrets on the "
        f"card, {packets} packets and all for the broker, exposure at most {exposure}"
    )


def _machine(role: str, processor: Processor, host: Processor, work: Path) -> Machine:
    system, native = disks.system(role, processor, work.parent), processor == host and os.access("/dev/kvm", os.W_OK)
    machine = Machine(work / role, system, processor, native=native)
    pack_release(machine, work.parent, kit=role == "kit")
    return machine


@contextmanager
def step(name: str) -> Iterator[None]:
    """Say what is being done, and how long it took."""
    print(name, end=" ", flush=True)
    began = time.monotonic()
    yield
    print(f"({time.monotonic() - began:.0f} s)", flush=True)


if __name__ == "__main__":
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    app()

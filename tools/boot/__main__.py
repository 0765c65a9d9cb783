"""`make boot-test`. docs/kit.md says what it shows, and what it cannot."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from tools.boot import disks, leaks
from tools.boot.site import BODIES, Site, set_up
from tools.boot.steps import Day, expect


def main(
    cuts: Annotated[int, typer.Option(min=1, max=2 * BODIES - 4, help="How often to cut the power.")] = 20,
    folder: Annotated[Path, typer.Option(help="For the disks.")] = Path("/var/tmp/edgeiris-boot-test"),
) -> None:
    """Install a kit and a gallery on virtual machines, and work them for a day."""
    began = time.monotonic()
    with step("build the disks"), ThreadPoolExecutor() as both:
        disks.equip_host()
        folder.mkdir(parents=True, exist_ok=True)
        site = Site(folder, *both.map(partial(set_up, folder=folder), ("kit", "gallery")))
    with ThreadPoolExecutor() as both, site:
        day = Day(site)
        with step("install"):
            for installing in as_completed([both.submit(site.install_kit), both.submit(site.install_gallery)]):
                installing.result()
        for action in (day.wait_for_the_token, day.take_in_a_body, day.learn_the_time, day.check_the_body):
            with step(action.__name__.replace("_", " ")):
                action()
        with step(f"cut the power {cuts} times"):
            day.cut_the_power(cuts)
        with step("join the Wi-Fi"):
            day.join_the_wifi()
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
        f"passed in {(time.monotonic() - began) / 60:.0f} min: {cuts} power cuts, "
        f"{len(day.announced)} captures announced and none lost, {captures} delivered, 0 of {secrets} secrets on the "
        f"card, {packets} packets and all for the broker, exposure at most {exposure}"
    )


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

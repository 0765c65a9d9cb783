"""What the installer asks of a new release, before the kit is switched to it."""

import sys

from edgeiris.errors import EdgeIrisError
from edgeiris.kit.config import load_config


def print_store() -> None:
    """Name the kit's database, if it has one. Refuses what would keep any release from starting on it."""
    if (config := load_config(None)).store_file.exists():
        config.load_keys()
        print(config.store_file)


def compile_loops() -> None:
    """By doing a body's work on a drawn eye. On a Pi, compiling would outlast the service's watchdog."""
    from edgeiris import compare, compress, enroll, synthetic
    from edgeiris.kit.capture.viewfinder import View
    from edgeiris.kit.capture.warm_up import warm_up
    from edgeiris.kit.devices.sensor import Frame

    warm_up()
    pixels = synthetic.capture(0, synthetic.Conditions())
    template = View.of(Frame(pixels, "drawn", "nir")).template(None)
    assert template
    compare(template, enroll(pixels))
    compress(pixels, 0.3)


if __name__ == "__main__":
    try:
        {"store": print_store, "loops": compile_loops}[sys.argv[1]]()
    except EdgeIrisError as error:
        sys.exit(str(error))

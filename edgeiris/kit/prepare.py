"""Run by the installer: compiles each loop that a kit needs, which would outlast the service's watchdog on a Pi."""

from edgeiris import compare, compress, enroll, synthetic
from edgeiris.kit.capture.viewfinder import View
from edgeiris.kit.capture.warm_up import warm_up
from edgeiris.kit.devices.sensor import Frame


def prepare() -> None:
    """By doing a body's work on a drawn eye."""
    warm_up()
    pixels = synthetic.capture(0, synthetic.Conditions())
    template = View.of(Frame(pixels, "drawn", "nir")).template(None)
    assert template
    compare(template, enroll(pixels))
    compress(pixels, 0.3)


if __name__ == "__main__":
    prepare()

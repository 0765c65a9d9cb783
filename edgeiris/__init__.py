"""Iris identification for disaster sites."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from edgeiris.errors import EdgeIrisError, EncoderMismatchError, FormatError, ImageError, NoIrisError

if TYPE_CHECKING:
    from edgeiris.codec import compress, decompress, preview
    from edgeiris.images import read_image
    from edgeiris.iris.bodies import BodyResult, compare_bodies
    from edgeiris.iris.calibration import Calibration
    from edgeiris.iris.contour import Contour
    from edgeiris.iris.enrolment import enroll
    from edgeiris.iris.index import Candidate, Index
    from edgeiris.iris.quality import Quality, assess
    from edgeiris.iris.segmentation import Segmentation, segment
    from edgeiris.iris.template import Template
    from edgeiris.iris.verdicts import Result, compare

# ONNX Runtime reports to its maker unless this is set before it loads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

__all__ = [
    "BodyResult",
    "Calibration",
    "Candidate",
    "Contour",
    "EdgeIrisError",
    "EncoderMismatchError",
    "FormatError",
    "ImageError",
    "Index",
    "NoIrisError",
    "Quality",
    "Result",
    "Segmentation",
    "Template",
    "assess",
    "compare",
    "compare_bodies",
    "compress",
    "decompress",
    "enroll",
    "preview",
    "read_image",
    "segment",
]

# Imported on first use, so that `edgeiris --help` does not wait for numba and ONNX Runtime.
_HOMES = {
    "codec": ("compress", "decompress", "preview"),
    "images": ("read_image",),
    "iris.bodies": ("BodyResult", "compare_bodies"),
    "iris.calibration": ("Calibration",),
    "iris.contour": ("Contour",),
    "iris.enrolment": ("enroll",),
    "iris.index": ("Candidate", "Index"),
    "iris.quality": ("Quality", "assess"),
    "iris.segmentation": ("Segmentation", "segment"),
    "iris.template": ("Template",),
    "iris.verdicts": ("Result", "compare"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"edgeiris.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'edgeiris' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__

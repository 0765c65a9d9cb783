"""What each section of the benchmark starts from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from edgeiris import Template, enroll, read_image
from edgeiris.arrays import Image
from edgeiris.demo.broker import free_port
from edgeiris.gallery.folder import GalleryFolder
from edgeiris.images import find_images
from edgeiris.synthetic import Conditions, capture

FRAMES = 60


@dataclass(frozen=True)
class Setup:
    """The options, and a scratch folder."""

    folder: Path
    scale: float
    images: Path | None
    open_iris: Path | None
    postgresql: str

    def sized(self, number: int) -> int:
        """A gallery's size at this scale."""
        return max(10, round(number * self.scale))

    @cached_property
    def frames(self) -> list[Image]:
        """Of different eyes, as far as possible."""
        if not self.images:
            return [
                capture(5000 + n, Conditions.postmortem(n) if n % 2 else Conditions.living(n)) for n in range(FRAMES)
            ]
        paths = find_images(self.images)
        return [read_image(path) for path in paths[:: max(1, len(paths) // FRAMES)]]

    @cached_property
    def templates(self) -> list[Template]:
        """Of the frames."""
        return [enroll(frame, spectrum="nir", origin="postmortem") for frame in self.frames]

    def incident(self, name: str = "gallery") -> GalleryFolder:
        """A new exercise, with TLS on loopback."""
        return GalleryFolder.create(
            self.folder / name, "Benchmark", exercise=True, hosts=["127.0.0.1"], port=free_port()
        )

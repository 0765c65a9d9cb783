"""Photographs that a tethered camera drops into a folder."""

import time
from contextlib import suppress
from pathlib import Path

from edgeiris.images import decode_image, find_images, is_lossy, read_file
from edgeiris.iris.template import Spectrum
from edgeiris.kit.devices.sensor import Aim, Frame

SETTLE_SECONDS = 0.5


def frame_from_file(path: Path, spectrum: Spectrum | None, *, simulated: bool = False) -> Frame:
    """The file is kept as the original, colour and all. Its name is not: it might be a person's."""
    content = read_file(path)
    pixels, source = decode_image(content, str(path)), "replayed file" if simulated else "photograph"
    return Frame(pixels, source, spectrum, content, is_lossy(content), simulated, still=True)


class WatchedFolder:
    """Gives out only files that appear while a body is being worked on, and never moves or deletes one."""

    def __init__(self, folder: Path, spectrum: Spectrum | None) -> None:
        self._folder, self._spectrum = folder, spectrum
        self._taken: set[tuple[Path, int, int]] | None = None
        self._first_seen: dict[tuple[Path, int, int], float] = {}

    def read(self, aim: Aim) -> Frame | None:
        """A file that has stopped growing."""
        files, now = self._listing(), time.monotonic()
        if self._taken is None:
            self._taken = set(files)
        self._first_seen = {file: self._first_seen.get(file, now) for file in files if file not in self._taken}
        for file, since in self._first_seen.items():
            if now - since >= SETTLE_SECONDS:
                self._taken.add(file)
                return frame_from_file(file[0], self._spectrum)
        return None

    def rest(self) -> None:
        """Whatever is there when the next body starts is not that body's."""
        self._taken = None

    def close(self) -> None:
        """Nothing is held."""

    def _listing(self) -> list[tuple[Path, int, int]]:
        files = []
        for path in find_images(self._folder):
            with suppress(FileNotFoundError):
                status = path.stat()
                files.append((path, status.st_size, status.st_mtime_ns))
        return sorted(files, key=lambda file: file[2])

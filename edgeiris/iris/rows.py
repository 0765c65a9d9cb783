"""Where an index keeps its templates: in blocks of fixed-size rows, in memory or mapped from a file."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from edgeiris.arrays import Array
from edgeiris.errors import FormatError, InvalidValueError, StorageError
from edgeiris.files import write_durably
from edgeiris.iris.matching import WORDS
from edgeiris.iris.template import BITS_BYTES, BITS_START, KIND_START, ORIGINS, SPECTRA, TEMPLATE_BYTES, Kind, Template

VERSION = 1
BLOCK_ROWS = 32768
MAX_KEY_BYTES = 200
EMPTY, SEARCHED, FOREIGN = 0, 1, 2
# By column, so that a scan reads only what it needs.
_BLOCK = np.dtype(
    [
        ("words", "<u8", (BLOCK_ROWS, 2, WORDS)),
        ("states", "u1", BLOCK_ROWS),
        ("key_hashes", "<u4", BLOCK_ROWS),
        ("key_lengths", "u1", BLOCK_ROWS),
        ("keys", "u1", (BLOCK_ROWS, MAX_KEY_BYTES)),
        ("wrappers", "u1", (BLOCK_ROWS, TEMPLATE_BYTES - BITS_BYTES)),  # A stored template, less its bits.
    ]
)
Block = dict[str, Array]


class _Saved(msgspec.Struct):
    version: int
    encoder: str
    rows: int
    mark: str


class TemplateRows:
    """Rows are only ever appended or blanked, so nothing is rebuilt or moved."""

    def __init__(self, encoder: str, folder: Path | None = None) -> None:
        self._encoder, self._folder = encoder, folder
        self._memory: list[Array] = []
        self._blocks: list[Block] = []
        self._kinds: set[Kind] = set()
        self.rows, self.mark = 0, ""
        if folder and (folder / "index.json").exists():
            self._open(folder)
        self._unread = self.rows > 0
        self.searched, self.foreign = (
            sum(int((block["states"] == state).sum()) for _, block in self.filled()) for state in (SEARCHED, FOREIGN)
        )

    def append(self, key: str, template: Template) -> None:
        """Add a row."""
        name, stored = _encoded(key), template.to_bytes()
        if self.rows == len(self._blocks) * BLOCK_ROWS:
            self._grow()
        block, row = self._blocks[-1], self.rows % BLOCK_ROWS
        comparable = template.encoder == self._encoder
        block["words"][row], block["states"][row] = template.words, SEARCHED if comparable else FOREIGN
        block["key_hashes"][row], block["key_lengths"][row] = zlib.crc32(name), len(name)
        block["keys"][row] = np.frombuffer(name.ljust(MAX_KEY_BYTES), np.uint8)
        block["wrappers"][row] = np.frombuffer(stored[:BITS_START] + stored[BITS_START + BITS_BYTES :], np.uint8)
        self._kinds.add(template.kind)
        self.rows, self.searched, self.foreign = (
            self.rows + 1,
            self.searched + comparable,
            self.foreign + (not comparable),
        )

    def blank(self, number: int) -> None:
        """Overwrite a row, so that nothing of it is left."""
        block, row = self._blocks[number // BLOCK_ROWS], number % BLOCK_ROWS
        self.searched -= int(block["states"][row] == SEARCHED)
        self.foreign -= int(block["states"][row] == FOREIGN)
        for column in block.values():
            column[row] = 0

    def find(self, key: str) -> list[int]:
        """The rows that hold a key."""
        wanted = zlib.crc32(_encoded(key))
        rows = (
            first + int(row) for first, block in self.filled() for row in np.flatnonzero(block["key_hashes"] == wanted)
        )
        return [row for row in rows if self.state(row) != EMPTY and self.key(row) == key]

    @property
    def kinds(self) -> set[Kind]:
        """The sorts of capture that have been added. Those in a saved file are read when first asked for."""
        for _, block in self.filled() if self._unread else ():
            spectra, origins = block["wrappers"][:, KIND_START : KIND_START + 2].T
            found = np.flatnonzero(np.bincount(origins % len(ORIGINS) * len(SPECTRA) + spectra % len(SPECTRA)))
            self._kinds.update((ORIGINS[n // len(SPECTRA)], SPECTRA[n % len(SPECTRA)]) for n in found)
        self._unread = False
        return self._kinds

    def state(self, number: int) -> int:
        """EMPTY, SEARCHED or FOREIGN."""
        return int(self._blocks[number // BLOCK_ROWS]["states"][number % BLOCK_ROWS])

    def key(self, number: int) -> str:
        """A row's key."""
        block, row = self._blocks[number // BLOCK_ROWS], number % BLOCK_ROWS
        return block["keys"][row, : block["key_lengths"][row]].tobytes().decode(errors="surrogatepass")

    def template(self, number: int) -> Template:
        """A row's template, whose checksum shows if the row has rotted."""
        block, row = self._blocks[number // BLOCK_ROWS], number % BLOCK_ROWS
        wrapper = block["wrappers"][row].tobytes()
        return Template.from_bytes(wrapper[:BITS_START] + block["words"][row].tobytes() + wrapper[BITS_START:])

    def filled(self, most: int = BLOCK_ROWS) -> Iterator[tuple[int, Block]]:
        """The rows in use, in runs of at most so many (a power of two), each with its first row's number."""
        for first in range(0, self.rows, most):
            start = first % BLOCK_ROWS
            run = slice(start, start + min(most, self.rows - first))
            yield first, {name: column[run] for name, column in self._blocks[first // BLOCK_ROWS].items()}

    def save(self, mark: str) -> None:
        """Put the rows on the disk, and only then their count. Rows past the saved count are lost in a crash."""
        self.mark = mark
        if self._folder:
            for memory in self._memory:
                memory.flush()  # type: ignore[attr-defined]
            saved = msgspec.json.encode(_Saved(VERSION, self._encoder, self.rows, mark))
            write_durably(self._folder / "index.json", saved, replace=True)

    def _open(self, folder: Path) -> None:
        try:
            saved = msgspec.json.decode((folder / "index.json").read_bytes(), type=_Saved)
            size = (folder / "index.rows").stat().st_size if saved.rows else 0
        except (OSError, msgspec.DecodeError) as error:
            raise FormatError(f"the index in {folder} is damaged ({error}); build it again") from error
        blocks = -(-saved.rows // BLOCK_ROWS)
        if (saved.version, saved.encoder) != (VERSION, self._encoder) or size < blocks * _BLOCK.itemsize:
            raise FormatError(f"the index in {folder} is cut short, or is for another encoder; build it again")
        for _ in range(blocks):
            self._grow()
        self.rows, self.mark = saved.rows, saved.mark

    def _grow(self) -> None:
        memory = self._mapped(self._folder / "index.rows") if self._folder else np.zeros(1, _BLOCK)
        self._memory.append(memory)
        self._blocks.append({name: np.asarray(memory[name][0]) for name in _BLOCK.names or ()})

    def _mapped(self, path: Path) -> Array:
        offset = len(self._blocks) * _BLOCK.itemsize
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
                # Reserved now, since a full disk would later kill the process in the middle of a write.
                if path.stat().st_size < offset + _BLOCK.itemsize and hasattr(os, "posix_fallocate"):
                    os.posix_fallocate(file.fileno(), offset, _BLOCK.itemsize)
                return np.memmap(file, _BLOCK, "r+", offset, shape=1)
        except OSError as error:
            raise StorageError(f"cannot write {path}: {error.strerror}") from error


def _encoded(key: str) -> bytes:
    if not isinstance(key, str):
        raise InvalidValueError(f"a key is text, not {type(key).__name__}")
    if len(encoded := key.encode(errors="surrogatepass")) > MAX_KEY_BYTES:
        raise InvalidValueError(f"a key may take {MAX_KEY_BYTES} bytes as UTF-8, and this takes {len(encoded)}")
    return encoded

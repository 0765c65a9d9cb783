"""Which Python can load the vendor's library. A process loads only libraries of its own architecture."""

import os
import struct
import subprocess
import sys
from pathlib import Path

import edgeiris
from edgeiris.errors import SensorError

HOME = Path("/opt/edgeiris")
CHILD = "edgeiris.kit.devices.irishield.child"
_HEADER = struct.Struct("<4s14xH16xI")  # The magic, the machine and, in a 32-bit file, the flags.
_MACHINES = {3: "i386", 40: "armel", 62: "amd64", 183: "arm64"}
_HARD_FLOAT = 0x400
_ALIGNED_FOR = 4096  # Debian's 32-bit programs.


def architecture_of(file: Path) -> str | None:
    """Debian's name for it. None where the file cannot tell, which leaves the refusal to the loader."""
    try:
        with file.open("rb") as opened:
            magic, machine, flags = _HEADER.unpack(opened.read(_HEADER.size))
    except (OSError, struct.error):
        return None
    name = _MACHINES.get(machine) if magic == b"\x7fELF" else None
    return "armhf" if name == "armel" and flags & _HARD_FLOAT else name


def python_for(library: str) -> list[str]:
    """The start of a command. It needs `environment`."""
    needed = architecture_of(Path(library))
    if needed in (None, architecture_of(Path(sys.executable))):
        return [sys.executable, "-P"]
    if not (tree := HOME / f"python-{needed}").exists():
        raise SensorError(f"the camera's library is built for {needed}, and {tree} is missing; see docs/kit.md")
    return _python_in(tree)


def environment() -> dict[str, str]:
    """The child needs only our package and the standard library."""
    return os.environ | {"PYTHONPATH": str(Path(edgeiris.__file__).parents[1])}


def _python_in(tree: Path) -> list[str]:
    if os.sysconf("SC_PAGE_SIZE") != _ALIGNED_FOR:
        raise SensorError(
            "this kernel cannot run a 32-bit library; put kernel=kernel8.img in /boot/firmware/config.txt"
        )
    if not (loader := next(tree.glob("lib/*/ld-linux*.so.*"), None)):
        raise SensorError(f"{tree} is damaged; delete it and run the installer again")
    libraries = f"{loader.parent}:{tree / 'usr/lib' / loader.parent.name}"
    return [str(loader), "--library-path", libraries, str(tree / "usr/bin/python3"), "-P", "-S"]


if __name__ == "__main__":  # The installer has a new tree compile what the child imports.
    try:
        subprocess.run([*_python_in(Path(sys.argv[1])), "-c", f"import runpy, {CHILD}"], env=environment(), check=True)
    except SensorError as error:
        print(error, file=sys.stderr)

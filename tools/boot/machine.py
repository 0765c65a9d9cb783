"""One virtual machine: its power switch, its USB ports and a root shell."""

import base64
import json
import shutil
import socket
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from tools.boot.disks import Processor, call

Found = TypeVar("Found")
PATIENCE_SECONDS = 900  # Emulation is slow, and this only ends a run that has failed.


def until(what: str, look: Callable[[], Found | None]) -> Found:
    """The first true answer. Something that is not listening yet is asked again."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with suppress(OSError):
            if found := look():
                return found
        time.sleep(0.25)
    raise TimeoutError(f"gave up waiting for {what}")


class Machine:
    """Its files lie in a folder of its own. The card is raw, so that it can be searched."""

    def __init__(self, folder: Path, system: Path, processor: Processor) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        self.folder, self.card, self.processor = folder, folder / "card", processor
        self._system = system
        self._qemu: subprocess.Popen[bytes] | None = None
        call("cp", "--sparse=always", system / "card", self.card)

    def switch_on(self, options: Sequence[str], kernel_options: str = "") -> None:
        """Returns at once."""
        processor, folder = self.processor, self.folder
        board = "-M", processor.board, "-cpu", processor.cpu
        command = [
            *(f"qemu-system-{processor.machine}", *board, "-smp", "2", "-m", "2G", "-nodefaults", "-display", "none"),
            *("-kernel", f"{self._system}/kernel", "-initrd", f"{self._system}/initrd"),
            *("-append", f"root=/dev/vda rw quiet net.ifnames=0 console={processor.console} {kernel_options}"),
            *("-chardev", f"file,id=console,path={folder}/console.log,append=on", "-serial", "chardev:console"),
            *("-qmp", f"unix:{folder}/monitor,server=on,wait=off"),
            *("-chardev", f"socket,id=agent,path={folder}/agent,server=on,wait=off", "-device", "virtio-serial-pci"),
            *("-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0"),
            *("-device", "virtio-rng-pci", "-device", "qemu-xhci"),
            # What the machine has written outlives the emulator in the host's memory; what it had only cached does not.
            *("-drive", f"if=none,id=card,format=raw,cache=unsafe,file={self.card}"),
            *("-device", "virtio-blk-pci,drive=card", *options),
        ]
        self._qemu = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def cut_power(self) -> None:
        """With no warning."""
        if self._qemu:
            self._qemu.kill()
            self._qemu.wait()

    def wait_for_boot(self) -> None:
        """Until the shell answers."""
        until(f"{self.folder.name} to boot", lambda: self._ask("agent", {"execute": "guest-ping"}, seconds=5) == {})

    def monitor(self, command: str, **arguments: object) -> None:
        """Tell the emulator to plug in, unplug or type."""
        self._ask("monitor", {"execute": "qmp_capabilities"}, {"execute": command, "arguments": arguments})

    def attempt(self, script: str) -> tuple[int, str]:
        """A shell script's status, and all that it printed."""
        arguments = {
            "path": "/bin/bash",
            "arg": ["-ec", 'eval "$(cat)" 2>&1'],  # The agent would log a command line.
            "input-data": base64.b64encode(script.encode()).decode(),
            "capture-output": True,
        }
        started = self._ask("agent", {"execute": "guest-exec", "arguments": arguments})
        look = {"execute": "guest-exec-status", "arguments": started}
        began = time.monotonic()
        while not (status := self._ask("agent", look))["exited"]:
            time.sleep(min(5, 0.2 + (time.monotonic() - began) / 20))
        return status.get("exitcode", -1), base64.b64decode(status.get("out-data", "")).decode(errors="replace")

    def run(self, script: str) -> str:
        """What a script printed. It must succeed."""
        status, printed = self.attempt(script)
        if status:
            raise RuntimeError(f"on {self.folder.name}, this failed:\n{script}\n{printed[-4000:]}")
        return printed

    def _ask(self, channel: str, *requests: object, seconds: float = PATIENCE_SECONDS) -> Any:
        if self._qemu and self._qemu.poll() is not None:
            raise RuntimeError(f"the emulator of {self.folder.name} has ended")
        with socket.socket(socket.AF_UNIX) as line:
            line.settimeout(seconds)
            line.connect(str(self.folder / channel))
            answers = map(json.loads, line.makefile("rb"))
            for request in requests:
                mark = time.monotonic_ns()  # An answer to an abandoned question may still be on its way.
                line.sendall(json.dumps({**request, "id": mark}).encode() + b"\n")  # type: ignore[dict-item]
                if "error" in (answer := next(answer for answer in answers if answer.get("id") == mark)):
                    raise RuntimeError(answer["error"]["desc"])
        return answer["return"]

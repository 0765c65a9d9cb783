"""A kit and a gallery on one cable that leads nowhere else, and the operator's phone."""

import http.cookiejar
import shutil
import socket
import ssl
import time
import urllib.request
from contextlib import ExitStack
from itertools import product
from pathlib import Path

import msgspec

from edgeiris import synthetic
from edgeiris.demo.broker import free_port
from edgeiris.kit.console.control import Command, State
from tools.boot import disks
from tools.boot.disks import PROCESSORS, ROOT, call
from tools.boot.machine import Machine, until

GALLERY_ADDRESS, KIT_ADDRESS = "192.0.2.1", "192.0.2.2"  # Set aside for examples; they exist only on the cable.
BODIES = 12
INSTALL = "bash /mnt/systemd/install.sh"
MOUNT = "mountpoint -q /mnt || mount -o ro LABEL=RELEASE /mnt"
# The kit's default route and name server are at the cable's other end, so that any attempt to get out is seen.
KIT_NETWORK = f"""
nmcli connection add type ethernet ifname eth0 ipv6.method disabled ipv4.method manual \\
    ipv4.addresses {KIT_ADDRESS}/24 ipv4.gateway {GALLERY_ADDRESS} ipv4.dns {GALLERY_ADDRESS}
nmcli connection add type ethernet ifname eth1 ipv6.method disabled ipv4.method manual ipv4.addresses 10.0.2.15/24
printf 'CONF_SWAPSIZE=100\\n' >/etc/dphys-swapfile; systemctl restart dphys-swapfile
"""
# All that differs from a real kit: the stand-in camera's pictures, the readers' paths, and patience with emulation.
KIT_SETTINGS = """
install -D /mnt/libIddk2000.so /opt/edgeiris/lib/libIddk2000.so
install -d -m777 /srv/camera
install -Dm644 /dev/stdin /etc/systemd/system/edgeiris-kit.service.d/camera.conf <<END
[Service]
Environment=MOCK_IRISHIELD=/srv/camera
ReadWritePaths=/srv/camera
END
sed -i -e '/^\\[sensor/a hang_seconds = 120\\nburst_seconds = 0.5' \\
    -e '/^\\[barcode/a path = "/dev/input/by-id/usb-QEMU_QEMU_USB_Keyboard_reader-event-kbd"' \\
    -e '/^\\[gps/a path = "/dev/ttyUSB0"' /etc/edgeiris/kit.toml
systemctl daemon-reload
systemctl restart --no-block edgeiris-kit
"""


class Site(ExitStack):
    """Leaving it switches both machines off."""

    def __init__(self, folder: Path, kit: Machine, gallery: Machine) -> None:
        super().__init__()
        self.folder, self.kit, self.gallery = folder, kit, gallery
        self.began, self.captures = time.time(), list[Path]()
        self._password, self._csrf, self._port = "", "", free_port()
        self.callback(kit.cut_power)
        self.callback(gallery.cut_power)
        # The page's certificate is the kit's own, which an operator accepts unseen too.
        self._browser = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl._create_unverified_context()),
            urllib.request.HTTPCookieProcessor(http.cookiejar.CookieJar()),
        )

    def install_gallery(self) -> None:
        """As docs/gallery.md says, up to the kit's token."""
        self.gallery.switch_on([*self._cable(self.gallery, self.kit, 1), *_release_stick(self.gallery)])
        self.gallery.wait_for_boot()
        self.gallery.run(f"{MOUNT}; ip address add {GALLERY_ADDRESS}/24 dev eth0; ip link set eth0 up")
        self.gallery.run(f"{INSTALL} gallery --wheels /mnt")
        self.at_gallery(f"init 'Boot test' --host {GALLERY_ADDRESS}")
        added = msgspec.json.decode(self.at_gallery("add-kit site-a --output /tmp/kit.token --json"))
        self._password = added["phone_page_password"]
        self.gallery.run("systemctl restart edgeiris-broker edgeiris-gallery")
        (contents := self.kit.folder / "token").mkdir()
        (contents / "kit.token").write_text(self.gallery.run("cat /tmp/kit.token"))
        disks.stick("EI-TOKEN", contents, self.kit.folder / "token.img")

    def install_kit(self) -> None:
        """As docs/kit.md says, with no network and as yet no token."""
        self.switch_kit_on(token=False)
        self.kit.wait_for_boot()
        self.kit.run(f"{MOUNT}; systemctl start NetworkManager; {KIT_NETWORK}")
        self.kit.run(f"{INSTALL} kit --wheels /mnt")
        self.kit.run(KIT_SETTINGS)

    def switch_kit_on(self, *, token: bool = True) -> None:
        """A Pi has no clock that runs while it is off, and no memory cgroup."""
        self.captures.append(self.kit.folder / f"cable-{len(self.captures)}.pcap")
        options = [
            *self._cable(self.kit, self.gallery, 2),
            *("-object", f"filter-dump,id=tap,netdev=cable,maxlen=96,file={self.captures[-1]}"),
            *("-netdev", f"user,id=phone,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self._port}-:8443"),
            *("-device", "virtio-net-pci,netdev=phone,romfile=,mac=52:54:00:00:00:03"),
            *("-chardev", f"socket,id=gps,path={self.kit.folder}/gps,server=on,wait=off"),
            *("-rtc", "base=2000-01-01", *_release_stick(self.kit)),
        ]
        if token:
            options += ["-drive", f"if=none,id=token,format=raw,file={self.kit.folder}/token.img"]
            options += ["-device", "usb-storage,drive=token,id=token"]
        self.kit.switch_on(options, "cgroup_disable=memory")

    def plug_in_token(self) -> None:
        """While the kit runs."""
        file = {"driver": "file", "filename": f"{self.kit.folder}/token.img"}
        self.kit.monitor("blockdev-add", **{"driver": "raw", "node-name": "token", "file": file})
        self.kit.monitor("device_add", driver="usb-storage", drive="token", id="token")

    def at_gallery(self, command: str) -> str:
        """What a `gallery` command prints."""
        return self.gallery.run(f"sudo -u edgeiris-gallery edgeiris gallery {command} --dir /var/lib/edgeiris-gallery")

    def log_in(self) -> State:
        """Waits for the phone page, and so for the kit."""
        until("the phone page", lambda: self._fetch("login", Command(value=self._password)) == b"")
        return self.phone()

    def phone(self, command: Command | None = None) -> State:
        """What the page shows, after a command if there is one."""
        return msgspec.json.decode(self._fetch("state", command), type=State)

    def show_eye(self, body: int, side: str, *, again: bool = False) -> None:
        """To the stand-in camera. The pictures stay on the stick, and so off the card."""
        self.kit.run(f"{MOUNT}; ln -sf /mnt/eyes/{body}-{side}-{int(again)} /srv/camera/right")

    def gps_line(self) -> socket.socket:
        """The receiver's end of its serial line."""
        line = self.enter_context(socket.socket(socket.AF_UNIX))
        line.connect(f"{self.kit.folder}/gps")
        return line

    def _fetch(self, path: str, command: Command | None) -> bytes:
        content = msgspec.json.encode(command) if command else None
        request = urllib.request.Request(
            f"https://127.0.0.1:{self._port}/{path}", content, {"X-CSRF-Token": self._csrf}
        )
        with self._browser.open(request, timeout=10 if path == "login" else 300) as response:
            self._csrf = response.headers.get("X-CSRF-Token", self._csrf)
            return response.read()

    @staticmethod
    def _cable(near: Machine, far: Machine, number: int) -> list[str]:
        (near.folder / "cable").unlink(missing_ok=True)
        ends = f"local.type=unix,local.path={near.folder}/cable,remote.type=unix,remote.path={far.folder}/cable"
        card = f"virtio-net-pci,netdev=cable,romfile=,mac=52:54:00:00:00:0{number}"
        return ["-netdev", f"dgram,id=cable,{ends}", "-device", card]


def _release_stick(machine: Machine) -> list[str]:
    drive = f"if=none,id=release,format=raw,readonly=on,file={machine.folder}/release.img"
    return ["-drive", drive, "-device", "virtio-blk-pci,drive=release"]


def set_up(role: str, folder: Path) -> Machine:
    """A machine with a fresh card, and a stick with what `make wheels` leaves."""
    machine = Machine(folder / role, disks.system(role, folder), PROCESSORS[role])
    disks.wheels(machine.processor, release := machine.folder / "release")
    shutil.copytree(ROOT / "systemd", release / "systemd")
    if role == "kit":
        call(ROOT / "systemd/pack-python.sh", "armel", release)
        _add_stand_in_camera(release)
    disks.stick("RELEASE", release, machine.folder / "release.img")
    return machine


def _add_stand_in_camera(folder: Path) -> None:
    source = ROOT / "tests/irishield/mock_library.c"
    call("arm-linux-gnueabi-gcc", "-shared", "-fPIC", "-o", folder / "libIddk2000.so", source)
    (folder / "eyes").mkdir()
    for body, side, again in product(range(BODIES), ("right", "left"), (0, 1)):
        eye = 2 * body + (side == "left") + 1
        pixels = synthetic.capture(eye, synthetic.Conditions.postmortem(100 * eye + again, decay=0.05))
        (folder / f"eyes/{body}-{side}-{again}").write_bytes(pixels.tobytes())

"""What the machines start from: a Debian system, the release on a stick, and the token."""

import hashlib
import platform
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
BINARY_FORMATS = Path("/proc/sys/fs/binfmt_misc")
SUITE, PYTHON, GLIBC_MINOR = "bookworm", "3.11", 36
ON_THE_HOST = (
    *("arch-test", "mmdebstrap", "qemu-system-arm", "qemu-system-x86", "qemu-user-static", "systemd", "tcpdump"),
    *("debian-archive-keyring", "dosfstools", "e2fsprogs", "gcc-arm-linux-gnueabi", "libc6-dev-armel-cross", "mtools"),
)
BASE = "dbus,iproute2,kmod,python3-venv,qemu-guest-agent,sudo,systemd-sysv,tiny-initramfs,udev"
PACKAGES = {
    "gallery": "mosquitto",
    # Raspberry Pi OS's swap, saved clock and networking, and what a phone needs to join its Wi-Fi.
    "kit": "dphys-swapfile,fake-hwclock,network-manager,dnsmasq-base,nftables,wpasupplicant,busybox,iw,libusb-1.0-0",
}
# The kernel is started directly, so its package needs neither a boot loader nor the usual large first disk.
# Nothing asks the network for an address or a name, so whatever does is the product.
FINISH = """
mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk,crc32c_generic,ext4 $(ls /lib/modules)
cp /boot/vmlinuz-* /boot/kernel
echo machine >/etc/hostname; echo 127.0.0.1 localhost machine >/etc/hosts; : >/etc/resolv.conf
mkdir -p /etc/NetworkManager/conf.d
printf "[main]\\nno-auto-default=*\\nhostname-mode=none\\n" >/etc/NetworkManager/conf.d/quiet.conf
"""


@dataclass(frozen=True)
class Processor:
    """As Debian, the kernel and the emulator name it."""

    name: str
    machine: str
    board: str
    cpu: str
    console: str


PROCESSORS = {
    "kit": Processor("arm64", "aarch64", "virt", "cortex-a72", "ttyAMA0"),  # A Pi 4's core.
    "gallery": Processor("amd64", "x86_64", "q35", "Nehalem", "ttyS0"),
}


def call(*command: object) -> None:
    """Run a program of the host, and say what it printed only if it fails."""
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}")


def equip_host() -> None:
    """Install what is missing."""
    if subprocess.run(["dpkg", "--status", *ON_THE_HOST], capture_output=True, check=False).returncode:
        call("apt-get", "update")
        call(
            "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "install", "-y", "--no-install-recommends", *ON_THE_HOST
        )
    # Building a card runs some of its programs. A host that systemd has booted is set up for that already.
    for machine in {processor.machine for processor in PROCESSORS.values()} - {platform.machine()}:
        if not BINARY_FORMATS.is_mount():
            call("mount", "-t", "binfmt_misc", "binfmt_misc", BINARY_FORMATS)
        if not (BINARY_FORMATS / f"qemu-{machine}").exists():
            call("/lib/systemd/systemd-binfmt", f"/usr/lib/binfmt.d/qemu-{machine}.conf")


def system(role: str, cache: Path) -> Path:
    """A folder with a kernel, its first disk and a card that has nothing of ours on it. It is kept for the next run."""
    processor = PROCESSORS[role]
    packages = f"{BASE},{PACKAGES[role]},linux-image-{processor.name}"
    folder = cache / f"{role}-{hashlib.sha256((SUITE + packages + FINISH).encode()).hexdigest()[:8]}"
    if folder.exists():
        return folder
    with tempfile.TemporaryDirectory(dir=cache) as scratch:
        tree, made = Path(scratch, "tree"), Path(scratch, "made")
        call(
            *("mmdebstrap", "--variant=apt", f"--architectures={processor.name}", f"--include={packages}"),
            "--dpkgopt=path-exclude=/usr/share/doc/*",
            "--dpkgopt=path-exclude=/etc/kernel/postinst.d/*",
            f"--customize-hook=chroot \"$1\" sh -ec '{FINISH}'",
            *(SUITE, tree),
        )
        made.mkdir()
        for name in ("kernel", "initrd"):
            shutil.copy(tree / "boot" / name, made)
        call("mke2fs", "-q", "-t", "ext4", "-d", tree, made / "card", "6G")
        made.rename(folder)
    return folder


def wheels(processor: Processor, folder: Path) -> None:
    """What `make wheels` would gather on that processor."""
    with tempfile.TemporaryDirectory() as scratch:
        # From a copy, since pip builds in place.
        source = shutil.copytree(ROOT, Path(scratch, "source"), ignore=shutil.ignore_patterns(".*", "build", "dist"))
        call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", scratch, source)
        tags = ["2014", *(f"_2_{minor}" for minor in range(17, GLIBC_MINOR + 1))]
        call(
            *(sys.executable, "-m", "pip", "download", "--only-binary=:all:", "--python-version", PYTHON),
            *(f"--platform=manylinux{tag}_{processor.machine}" for tag in tags),
            *("--dest", folder, f"{next(Path(scratch).glob('*.whl'))}[gallery,postgresql]"),
        )


def stick(label: str, folder: Path, image: Path) -> None:
    """A FAT disk that holds a folder's contents, with room to spare."""
    kilobytes = sum(file.stat().st_size for file in folder.rglob("*")) // 900 + 4096
    image.unlink(missing_ok=True)
    call("mkfs.vfat", "-C", "-n", label, image, kilobytes)
    call("mcopy", "-s", "-i", image, *folder.iterdir(), "::")

"""A day's work on the installed kit. Each step raises if the product is not as its manual says."""

import random
import re
import time
from datetime import UTC, datetime
from typing import Any

import msgspec
import pynmea2

from edgeiris.kit.console.control import Command, State
from edgeiris.records.times import Source
from tools.boot.machine import until
from tools.boot.site import BODIES, GALLERY_ADDRESS, INSTALL, MOUNT, Site

KIT = "sudo -u edgeiris-kit edgeiris"
_KEYS = {"-": ["minus"], "\n": ["ret"]}
# A second radio plays the phone. It is then given the route that it was not offered.
JOIN_WIFI = """
modprobe mac80211_hwsim radios=2
ip netns add phone; iw phy "$(cat /sys/class/net/wlan1/phy80211/name)" set netns name phone
profile=/etc/NetworkManager/system-connections/edgeiris.nmconnection
wpa_passphrase "$(sed -n 's/^ssid=//p' $profile)" "$(sed -n 's/^psk=//p' $profile)" >/run/phone.conf
install /dev/stdin /dev/shm/lease <<'END'
#!/bin/sh
[ $1 != bound ] || { ip address add $ip/24 dev wlan1; echo "offered: [$router$dns]"; }
END
on_phone="ip netns exec phone"
$on_phone wpa_supplicant -B -i wlan1 -c /run/phone.conf >/dev/null 2>&1
$on_phone busybox udhcpc -i wlan1 -q -n -t 100 -s /dev/shm/lease
$on_phone python3 -c 'import socket; socket.create_connection(("10.42.0.1", 8443), 60); print("reached the page")'
$on_phone ip route add default via 10.42.0.1
$on_phone python3 -c 'import socket; print("onwards:", socket.socket().connect_ex(("{gallery}", 8883)))'
rmmod mac80211_hwsim
"""


def expect(what: str, found: object, wanted: object = True) -> None:
    """Raise unless they are equal."""
    if found != wanted:
        raise AssertionError(f"{what}: found {found!r}, wanted {wanted!r}")


def json_in(printed: str) -> Any:
    """A command's answer, without its progress and warnings."""
    return msgspec.json.decode(next(line for line in printed.splitlines() if line.startswith("{")))


def number(body: int) -> str:
    """Long enough not to occur on a disk by chance."""
    return f"PM-44-7319{body:02}"


class Day:
    """The steps are in the order in which they are to be taken."""

    def __init__(self, site: Site) -> None:
        self.site, self.kit = site, site.kit
        self.announced: set[str] = set()  # The records that the operator was told are saved.
        self._rng = random.Random(0)

    def wait_for_the_token(self) -> None:
        """The service asks for it, and starts once it is in."""
        until("the kit to ask for its token", lambda: "plug it in" in self._journal())
        self.site.plug_in_token()
        state = self.site.log_in()
        until("the readers to be missed", lambda: len(self.site.phone().failures) == 3)
        expect("the parts that are missing", set(self.site.phone().failures), {"panel", "barcode reader", "GPS"})
        expect("the clock", state.clock, "unset")

    def take_in_a_body(self) -> None:
        """With a reader that is plugged in late, and the token taken out."""
        self.kit.monitor("device_del", id="token")
        self.kit.monitor("device_add", driver="usb-kbd", serial="reader")
        until("the reader", lambda: "barcode reader" not in self.site.phone().failures)
        self.site.show_eye(0, "right")
        for letter in f"{number(0)}\n":
            names = _KEYS.get(letter) or ["shift"] * letter.isupper() + [letter.lower()]
            self.kit.monitor("send-key", keys=[{"type": "qcode", "data": name} for name in names])
        until("the tag", lambda: self.site.phone().body == number(0))
        expect("the intake", self._finish(0).signal, "taken_in")

    def learn_the_time(self) -> None:
        """From the phone, which dates the intake afterwards, and then from a GPS that is plugged in late."""
        expect("the intake's time", self._visits(self.site.phone(Command(case=number(0))))[0], (None, "no clock"))
        self.site.phone(Command(time=time.time()))
        until("the intake to be dated", lambda: self._visits(self.site.phone(Command(case=number(0))))[0][0])
        line = self.site.gps_line()
        self.kit.monitor("device_add", driver="usb-serial", chardev="gps")

        def source_after_a_fix() -> Source:
            now = datetime.now(UTC)
            fields = f"{now:%H%M%S}", "A", "4807.038", "N", "01131.000", "E", "0", "0", f"{now:%d%m%y}", "", ""
            line.sendall(f"{pynmea2.RMC('GP', 'RMC', fields)}\r\n".encode())
            return self.site.phone().clock

        until("the GPS", lambda: source_after_a_fix() == "gps")

    def check_the_body(self) -> None:
        """Its own eyes pass, and another's do not."""
        self.site.phone(Command("release"))
        self._begin(0, eyes=0, again=True)
        expect("the check", self._finish(0, again=True).signal, "pass")
        self._begin(0, eyes=BODIES - 1)
        expect("another body's check", self._finish(BODIES - 1).signal in {"alarm", "inconclusive"})
        self.site.phone(Command("intake"))

    def join_the_wifi(self) -> None:
        """A phone reaches the page, and nothing beyond it."""
        printed = self.kit.run(JOIN_WIFI.replace("{gallery}", GALLERY_ADDRESS))
        expect(printed, ("offered: []" in printed, "reached the page" in printed), (True, True))
        expect(printed, "onwards: 0" in printed, False)

    def cut_the_power(self, times: int) -> None:
        """After a press: at a random moment of the capture, or every other time as soon as it is announced."""
        body, seconds = 1, 1.0
        for cut in range(times):
            if (state := self.site.phone()).body is None:
                expect("the last body", state.signal in {"ready", "fault", "taken_in"})
                while (known := self.site.phone(Command(case=number(body))).case) and known.visits:
                    body += 1
                state = self._begin(body, eyes=body)
            assert state.side
            self._aim(body, state.side)
            if cut % 2:
                self.site.phone(Command("capture"))
                time.sleep(self._rng.uniform(0, seconds))
                self._listen()
            else:
                began = time.monotonic()
                self._capture()
                seconds = time.monotonic() - began
            self.kit.cut_power()
            self.site.switch_kit_on()
            expect("the clock after a cut", self.site.log_in().clock, "unset")
            self.kit.wait_for_boot()
        if self.site.phone().body:
            self._finish(body)

    def upgrade(self) -> None:
        """To a release that spoils the store and fails, and then to one that works."""
        in_use, before = "readlink /opt/edgeiris/bin", self.site.phone(Command(case=number(0))).case
        first = self.kit.run(in_use)
        status, printed = self.kit.attempt(f"""
            {MOUNT}; cp -r /mnt/systemd /run/spoilt
            sed -i '/^ExecStart=/c ExecStart=/bin/sh -c "echo spoilt >/var/lib/edgeiris-kit/kit.db; exit 1"' \\
                /run/spoilt/edgeiris-kit.service
            sed -i '/prepare loops/d' /run/spoilt/install.sh  # It would compile for minutes what it never runs.
            bash /run/spoilt/install.sh kit --wheels /mnt""")
        expect(printed, (status, "did not report ready" in printed, self.kit.run(in_use)), (1, True, first))
        self.site.log_in()
        expect("the case after going back", self.site.phone(Command(case=number(0))).case, before)
        self.kit.run(f"{INSTALL} kit --wheels /mnt")
        expect("the release has changed", self.kit.run(in_use) != first)
        self.site.log_in()
        expect("the case after the upgrade", self.site.phone(Command(case=number(0))).case, before)

    def deliver(self) -> int:
        """All that was announced is at the gallery, with its image. Returns the number of captures there."""
        until("the kit to deliver", lambda: not any(self.site.phone().unsent.values()))
        status = until("the matcher", lambda: None if (s := self._from_gallery("status"))["awaiting_matching"] else s)
        expect("the images", (status["originals"], status["compressed_images"]), (status["captures"],) * 2)
        expect("in quarantine", status["in_quarantine"], 0)
        expect("the gallery's records", self._from_gallery("verify")["sound"])
        held = self.site.gallery.run("""sudo -u edgeiris-gallery python3 -c 'import sqlite3
print(*sqlite3.connect("/var/lib/edgeiris-gallery/gallery.db").execute("SELECT record FROM attachments"))'""")
        expect("announced, but lost", {record for record in self.announced if record not in held}, set())
        taken_in = self._from_gallery(f"case {number(0)}")["visits"][0]
        age = time.time() - datetime.fromisoformat(taken_in["when"]).timestamp()
        expect(f"the first intake's age of {age:.0f} s", 0 < age < time.time() - self.site.began)
        return status["captures"]

    def use_the_terminal(self) -> None:
        """The commands of the manual, whose arguments must stay off the card too."""
        expect("the case", number(0) in self.kit.run(f"{KIT} kit case {number(0)}"))
        expect("the kit's records", json_in(self.kit.run(f"{KIT} kit verify --json"))["sound"])
        expect("a body number in the service's journal", "PM-" in self._journal(), False)
        _, printed = self.kit.attempt(f"{KIT} doctor --json")
        problems = {finding["check"] for finding in json_in(printed)["findings"] if not finding["ok"]}
        expect(printed, problems, {"clock", "panel", "barcode reader", "GPS"})  # None has been seen since the cuts.

    def exposure(self) -> float:
        """The worst of any unit, as its own machine's systemd rates it."""
        rate = "cd /etc/systemd/system; for unit in edgeiris-*.service; do systemd-analyze security $unit; done"
        told = self.kit.run(rate) + self.site.gallery.run(rate)
        levels = list(map(float, re.findall(r"exposure level for \S+: (\S+)", told)))
        expect(f"exposures of {levels}", len(levels) == 4 and max(levels) <= 2.5)
        return max(levels)

    def _begin(self, body: int, eyes: int, *, again: bool = False) -> State:
        self.site.show_eye(eyes, "right", again=again)
        return self.site.phone(Command("tag", number(body)))

    def _finish(self, eyes: int, *, again: bool = False) -> State:
        while side := (state := self.site.phone()).side:
            self._aim(eyes, side, again=again)
            self._capture()
        return state

    def _aim(self, eyes: int, side: str, *, again: bool = False) -> None:
        self.site.show_eye(eyes, side, again=again)
        for _ in range(2):  # After a boot, the stand-in may still report that it had no picture.
            self.site.phone(Command(side))  # Drops the frames of the last eye.
            until("the live view", lambda: self.site.phone().focus)
            if self.site.phone().signal != "fault":
                break

    def _capture(self) -> None:
        self.site.phone(Command("capture"))
        until("the capture", lambda: not self._listen().capturing)

    def _listen(self) -> State:
        state = self.site.phone()
        expect(str(state.lines), state.signal != "fault")
        self.announced.update(re.findall(r"is record (\w{24})", " ".join(state.lines)))
        return state

    def _journal(self) -> str:
        return self.kit.run("journalctl -u edgeiris-kit -o cat")

    def _from_gallery(self, command: str) -> Any:
        return json_in(self.site.at_gallery(f"{command} --json"))

    @staticmethod
    def _visits(state: State) -> list[tuple[datetime | None, str]]:
        assert state.case
        return [(visit.when, visit.clock) for visit in state.case.visits]

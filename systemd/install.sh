#!/usr/bin/env bash
# Installs a kit or a gallery as a service, on 64-bit Raspberry Pi OS or Debian. Running it again upgrades.
#
#   sudo systemd/install.sh kit|gallery [--wheels DIR] [--no-access-point]
#
# With --wheels, nothing is downloaded: DIR holds edgeiris and its dependencies (`make wheels` fills one).
# With DESTDIR set, the files go under that folder and the running system is left alone.
set -euo pipefail

fail() { echo "install.sh: $*" >&2; exit 1; }

here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
role=${1:-}
[[ $role == kit || $role == gallery ]] || fail "say what to install: kit or gallery"
shift
wheels="" access_point=yes
while (($#)); do
    case $1 in
        --wheels) wheels=${2:?--wheels needs a folder}; shift ;;
        --no-access-point) access_point="" ;;
        *) fail "unknown option $1" ;;
    esac
    shift
done
[[ $(getconf LONG_BIT) == 64 ]] || fail "this system is 32-bit, and ONNX Runtime needs a 64-bit one"
[[ -n $root || $(id -u) == 0 ]] || fail "run this with sudo"
[[ -z $wheels || -d $wheels ]] || fail "$wheels is not a folder"

install_program() {
    local extras="" pip=("$root/opt/edgeiris/bin/python" -m pip install --quiet --upgrade)
    [[ $role == kit ]] || extras="[gallery,postgresql]"
    # Raspberry Pi OS supplies lgpio, which gpiozero needs there, as a system package.
    python3 -m venv --system-site-packages "$root/opt/edgeiris"
    if [[ -n $wheels ]]; then
        pip+=(--no-index --find-links "$wheels")
        "${pip[@]}" "edgeiris$extras"
        "${pip[@]}" --force-reinstall --no-deps edgeiris
    else
        # From a copy, since pip builds in place and would leave root's files in the checkout.
        copy=$(mktemp -d)
        trap 'rm -rf "$copy"' EXIT
        cp -rL "$here"/../{pyproject.toml,README.md,LICENSE,edgeiris} "$copy"
        "${pip[@]}" "$copy$extras"
    fi
    mkdir -p "$root/usr/local/bin"
    ln -sf /opt/edgeiris/bin/edgeiris "$root/usr/local/bin/edgeiris"
}

install_kit_files() {
    install -Dm644 "$here/70-edgeiris.rules" -t "$root/etc/udev/rules.d"
    [[ -e $root/etc/edgeiris/kit.toml ]] || install -Dm644 "$here/kit.toml" -t "$root/etc/edgeiris"
    # A FAT stick labelled EI-TOKEN is mounted when it is needed, for the kit's user alone.
    local options="ro,nofail,noexec,nosuid,nodev,uid=edgeiris-kit,umask=0077"
    options+=",x-systemd.automount,x-systemd.device-timeout=2,x-systemd.idle-timeout=10"
    mkdir -p "$root/media/edgeiris-token"
    grep -qs edgeiris-token "$root/etc/fstab" ||
        echo "LABEL=EI-TOKEN /media/edgeiris-token vfat $options 0 0" >>"$root/etc/fstab"
}

install_access_point() {
    local file=$root/etc/NetworkManager/system-connections/edgeiris.nmconnection
    [[ ! -e $file ]] || return 0
    local name password
    name=edgeiris-$(python3 -c 'import secrets; print(secrets.token_hex(2))')
    password=$(python3 -c 'import secrets; print(secrets.token_hex(8))')
    install -Dm600 /dev/stdin "$file" <<PROFILE
[connection]
id=edgeiris
type=wifi
interface-name=wlan0
autoconnect-priority=10

[wifi]
mode=ap
band=bg
ssid=$name

[wifi-security]
key-mgmt=wpa-psk
proto=rsn
pairwise=ccmp
group=ccmp
psk=$password

[ipv4]
method=shared
address1=10.42.0.1/24

[ipv6]
method=disabled
PROFILE
    echo "After a restart, join the Wi-Fi network $name with the password $password and open https://10.42.0.1:8443"
}

units=("edgeiris-$role.service")
[[ $role == kit ]] || units+=(edgeiris-broker.service)
[[ -n $root || $role == kit || -x /usr/sbin/mosquitto ]] || fail "install Mosquitto first: apt-get install mosquitto"

install_program
install -Dm644 "${units[@]/#/$here/}" -t "$root/etc/systemd/system"
if [[ $role == kit ]]; then
    install_kit_files
    [[ -z $access_point ]] || install_access_point
fi
[[ -z $root ]] || exit 0

# Its home is the cache, so that commands run as this user keep their compiled loops.
user=edgeiris-$role
id "$user" &>/dev/null || useradd --system --user-group --home-dir "/var/cache/$user" --shell /usr/sbin/nologin "$user"
install -d -m700 -o "$user" -g "$user" "/var/lib/$user" "/var/cache/$user"
systemctl daemon-reload
if [[ $role == kit ]]; then
    groupadd --force --system gpio
    udevadm control --reload
    udevadm trigger --subsystem-match=usb
    systemctl start "$(systemd-escape --path --suffix=automount /media/edgeiris-token)"
fi
systemctl enable "${units[@]}"
systemctl restart --no-block "${units[@]}"
echo "Installed. docs/$role.md has the next steps."

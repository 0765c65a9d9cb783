#!/usr/bin/env bash
# Installs a kit or a gallery as a service, on 64-bit Raspberry Pi OS or Debian. Running it again upgrades.
#
#   sudo bash systemd/install.sh kit|gallery [--wheels DIR] [--no-access-point]
#
# With --wheels, nothing is downloaded: DIR is a folder that `make wheels` filled.
# With DESTDIR set, the files go under that folder and the running system is left alone.
set -euo pipefail
umask 022

fail() { echo "install.sh: $*" >&2; exit 1; }
installed() { [[ -e $root/etc/systemd/system/edgeiris-$1.service ]]; }

here=$(cd "$(dirname "$0")" && pwd)
root=${DESTDIR:-}
home=$root/opt/edgeiris
role=${1:-}
[[ $role == kit || $role == gallery ]] || fail "usage: install.sh kit|gallery [--wheels DIR] [--no-access-point]"
user=edgeiris-$role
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
[[ -z $wheels ]] || compgen -G "$wheels/edgeiris-*.whl" >/dev/null || fail "$wheels is not a folder that \`make wheels\` filled"
for other in kit gallery; do
    installed "$role" || ! installed $other || fail "this machine is a $other, and a kit and a gallery cannot share one"
done
[[ -n $root || $role == kit || -x /usr/sbin/mosquitto ]] || fail "install Mosquitto first: apt-get install mosquitto"
source "$here/releases.sh"
source "$here/kit-machine.sh"

# Beside the release in use, which goes on working whatever happens here.
build_release() {
    local extras="" pip=("$release/bin/python" -m pip install --quiet)
    if [[ $role == gallery ]] || installed gallery; then extras="[gallery,postgresql]"; fi
    # Raspberry Pi OS supplies lgpio, which gpiozero needs there, as a system package.
    python3 -m venv --system-site-packages --without-pip "$release"
    # Libraries that have not changed are shared with the release in use. pip replaces files, and never edits them.
    local old
    old=$(in_use)/lib/$(basename "$release"/lib/python*)
    if [[ -d $old ]]; then
        cp -al "$old" "$release/lib"
        "$release/bin/python" -m pip uninstall --quiet --yes edgeiris
    else
        "$release/bin/python" -m ensurepip >/dev/null
    fi
    if [[ -n $wheels ]]; then
        "${pip[@]}" --no-index --find-links "$wheels" "edgeiris$extras"
    else
        # From a copy, since pip builds in place and would leave root's files in the checkout.
        mkdir "$release/source"
        cp -rL "$here"/../{pyproject.toml,README.md,LICENSE,edgeiris} "$release/source"
        "${pip[@]}" "$release/source$extras"
        rm -r "$release/source"
    fi
    install -Dm644 "$here"/*.service "$here"/{releases,try-upgrade}.sh -t "$release/systemd"
}

add_user() {
    # Its home is the cache, so that commands run as this user keep their compiled loops.
    id "$user" &>/dev/null || useradd --system --user-group --home-dir "/var/cache/$user" --shell /usr/sbin/nologin "$user"
    install -d -m700 -o "$user" -g "$user" "/var/lib/$user" "/var/cache/$user"
}

prepare() {
    (cd / && runuser -u "$user" -- env "NUMBA_CACHE_DIR=/var/cache/$user/.cache/numba" "$release/bin/python" -m edgeiris.kit.prepare "$1")
}

clean_up() {
    [[ $(in_use) != "$release" && ! -L $upgrade/next ]] || return 0
    rm -rf "$release"
    echo "install.sh: the new version is not installed, and any old one is in place" >&2
}

# It is tried by a service of its own, so a dropped terminal or a power cut cannot leave it half done.
upgrade_kit() {
    rm -rf "$upgrade"
    mkdir "$upgrade"
    cp "$release"/systemd/{releases,try-upgrade}.sh "$upgrade"
    ln -s "$store" "$upgrade/store"
    put 644 /etc/systemd/system/edgeiris-upgrade.service <"$here/edgeiris-upgrade.service"
    systemctl enable --quiet edgeiris-upgrade
    sync
    ln -s "$release" "$upgrade/next"
    local began
    began=$(date +%s)
    systemctl start edgeiris-upgrade 2>/dev/null ||
        fail "$(journalctl --quiet --output=cat --since="@$began" _SYSTEMD_UNIT=edgeiris-upgrade.service)"
}

mkdir -p "$home/releases" "$root/usr/local/bin"
exec 9<"$home"
if ! flock --nonblock 9 || [[ -L $upgrade/next ]]; then
    fail "another installation is under way; wait for it to end, or restart the machine"
fi
adopt_first_layout
drop_old_releases
release=$(mktemp -d "$(readlink -f "$home/releases")/XXXXXX")  # As in_use would name it.
chmod 755 "$release"
trap clean_up EXIT
build_release
ln -sf /opt/edgeiris/bin/edgeiris "$root/usr/local/bin/edgeiris"
[[ -n $root ]] || add_user
store=""
[[ $role != kit ]] || set_up_kit_machine
if [[ $role == kit && -z $root ]]; then
    store=$(prepare store)
    echo "Compiling the matcher for this processor, which takes some minutes."
    prepare loops
    store=$(prepare store)  # The token may have been taken out meanwhile.
fi

if [[ -n $store && -e $home/bin ]]; then
    upgrade_kit
    ! installed gallery || systemctl try-restart --no-block edgeiris-gallery
else
    units=("edgeiris-$role.service")
    [[ $role == kit ]] || units+=(edgeiris-broker.service)
    switch_to "$release" "${units[@]}"
    [[ -z $root ]] || exit 0
    systemctl enable --quiet "${units[@]}"
    sync
    systemctl restart --no-block "${units[@]}"
fi
echo "Installed. docs/$role.md has the next steps."

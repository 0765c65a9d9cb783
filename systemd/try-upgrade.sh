#!/usr/bin/env bash
# Starts the kit on the release that $upgrade/next names, and goes back if it does not report ready.
# Until that link is gone this runs at every boot, so it can be cut short at any line.
set -euo pipefail

root="" home=/opt/edgeiris
source "$(dirname "$0")/releases.sh"
next=$(readlink "$upgrade/next") store=$(readlink "$upgrade/store") began=$(date +%s)

settle() {
    sync
    rm "$upgrade/next"
    sync
    rm -rf "$upgrade/before"
}

# Whatever ends this script while the old release is in use, that one goes back to work.
give_up() {
    [[ $(in_use) != "$next" ]] || return 0
    settle
    systemctl start edgeiris-kit || echo "The old version does not start either; see journalctl -u edgeiris-kit."
    exit 1
}
trap give_up EXIT

if [[ $(in_use) != "$next" ]]; then
    [[ ! -e $upgrade/failed ]] || exit 1
    systemctl stop edgeiris-kit
    # The new release may migrate the store, which the old one could then not open.
    rm -rf "$upgrade/before"
    mkdir "$upgrade/before"
    cp -a "$store"* "$upgrade/before"
    ln -sfn "$(in_use)" "$upgrade/previous"
    switch_to "$next" edgeiris-kit.service
fi
if [[ ! -e $upgrade/failed ]] && systemctl start edgeiris-kit 2>/dev/null; then
    settle
    exit 0
fi

touch "$upgrade/failed"
sync
systemctl stop edgeiris-kit
echo "The new version did not report ready."
journalctl --quiet --output=cat --since="@$began" _SYSTEMD_UNIT=edgeiris-kit.service | uniq | tail -5 || true
# A kit takes no work before it is ready, so the copy lacks nothing.
rm -f "$store"*
cp -a "$upgrade/before"/* "$(dirname "$store")"
switch_to "$(readlink "$upgrade/previous")" edgeiris-kit.service

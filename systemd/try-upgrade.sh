#!/usr/bin/env bash
# Starts the kit on the release that $upgrade/next names, and goes back if it does not report ready.
# Until that link is gone this runs at every boot, so it can be cut short at any line.
set -euo pipefail

root="" home=/opt/edgeiris
source "$(dirname "$0")/releases.sh"
next=$(readlink "$upgrade/next")

settle() {
    sync
    rm "$upgrade/next"
    sync
    rm -rf "$upgrade/before"
    systemctl start --no-block edgeiris-kit
}

# The new release may migrate the store, which the old one could then not open.
copy_store() { rm -rf "$upgrade/before" && mkdir "$upgrade/before" && cp -a "$store"* "$upgrade/before"; }

if [[ $(in_use) != "$next" ]]; then
    systemctl stop edgeiris-kit
    if [[ -e $upgrade/failed ]] || ! copy_store; then
        settle
        exit 1
    fi
    ln -sfn "$(in_use)" "$upgrade/previous"
    switch_to "$next" edgeiris-kit.service
fi
if [[ ! -e $upgrade/failed ]] && systemctl start edgeiris-kit; then
    settle
    exit 0
fi

touch "$upgrade/failed"
sync
systemctl stop edgeiris-kit
# A kit takes no work before it is ready, so the copy lacks nothing.
rm -f "$store"*
cp -a "$upgrade/before"/* "$(dirname "$store")"
switch_to "$(readlink "$upgrade/previous")" edgeiris-kit.service
settle
exit 1

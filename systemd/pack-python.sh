#!/usr/bin/env bash
# Packs Debian's Python for another architecture, to run a build of the camera's library that ours cannot load.
#
#   systemd/pack-python.sh armel|armhf|i386 FOLDER
#
# It is a tree of its own, since Raspberry Pi OS's C library cannot be installed beside Debian's.
set -euo pipefail

architecture=${1:?say which architecture: armel, armhf or i386}
folder=${2:?say into which folder}
draft=$(mktemp -d)
trap 'rm -rf "$draft"' EXIT
chmod 755 "$draft"
mmdebstrap --quiet --variant=extract --architectures="$architecture" --include=python3-minimal,libpython3-stdlib,libstdc++6 \
    --skip=check/qemu bookworm "$draft/python.tar"
mkdir -p "$folder"
mv "$draft/python.tar" "$folder/python-$architecture.tar"

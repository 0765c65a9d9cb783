# Each installation is a folder under $home/releases, and the link $home/bin says which is in use.

upgrade=$home/upgrade

in_use() { dirname "$(readlink -m "$home/bin")"; }

# Takes a mode and a path, and reads the content. A power cut leaves the file old or new, never empty.
put() {
    local draft=${2%/*}/.draft
    install -Dm"$1" /dev/stdin "$draft"
    sync "$draft"
    mv "$draft" "$2"
}

# Takes a release, and those of its units that are wanted.
switch_to() {
    local release=$1 unit
    shift
    [[ -n $root ]] || sync
    for unit; do put 644 "$root/etc/systemd/system/$unit" <"$release/systemd/$unit"; done
    ln -sfn "releases/${release##*/}/bin" "$home/.bin"
    mv -T "$home/.bin" "$home/bin"
    [[ -n $root ]] || systemctl daemon-reload
}

drop_old_releases() {
    find "$(readlink -f "$home/releases")" -mindepth 1 -maxdepth 1 ! -path "$(in_use)" -exec rm -rf {} +
}

# Version 0.1.0 lay in $home itself. Through the link it goes on working, so it too can be gone back to.
adopt_first_layout() {
    [[ -d $home/bin && ! -L $home/bin ]] || return 0
    install -Dm644 "$root"/etc/systemd/system/edgeiris-*.service -t "$home/releases/first/systemd"
    mv "$home/bin" "$home/releases/first"
    ln -s releases/first/bin "$home/bin"
}

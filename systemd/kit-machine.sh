# What install.sh changes on a kit besides the program.

set_up_kit_machine() {
    put 644 "$root/etc/udev/rules.d/70-edgeiris.rules" <"$here/70-edgeiris.rules"
    [[ -e $root/etc/edgeiris/kit.toml ]] || put 644 "$root/etc/edgeiris/kit.toml" <"$here/kit.toml"
    mkdir -p "$home/lib"
    mount_token_on_demand
    keep_secrets_off_the_card
    install_32_bit_python
    [[ -n $access_point ]] || touch "$root/etc/edgeiris/no-access-point"
    [[ -e $root/etc/edgeiris/no-access-point ]] || install_access_point
    [[ -z $root ]] || return 0

    groupadd --force --system gpio
    usermod --append --groups dialout,gpio,input,video "$user"  # So that `doctor` sees what the service sees.
    systemctl daemon-reload
    systemctl restart systemd-journald
    udevadm control --reload
    udevadm trigger --subsystem-match=usb
    systemctl start "$(systemd-escape --path --suffix=automount /media/edgeiris-token)"
    swapoff --all
    rm -f /var/swap
}

# A FAT stick labelled EI-TOKEN, for the kit's user alone.
mount_token_on_demand() {
    local options="ro,nofail,noexec,nosuid,nodev,uid=edgeiris-kit,umask=0077"
    options+=",x-systemd.automount,x-systemd.device-timeout=2,x-systemd.idle-timeout=10"
    [[ -e $root/media/edgeiris-token ]] || mkdir -p "$root/media/edgeiris-token"
    grep -qs edgeiris-token "$root/etc/fstab" ||
        printf '\n%s\n' "LABEL=EI-TOKEN /media/edgeiris-token vfat $options 0 0" >>"$root/etc/fstab"
}

keep_secrets_off_the_card() {
    # Raspberry Pi OS swaps to the card by one of these, and has no memory cgroup with which a unit could opt out.
    mkdir -p "$root/etc/systemd/system"
    ln -sf /dev/null "$root/etc/systemd/system/dphys-swapfile.service"
    ln -sf /dev/null "$root/etc/systemd/system/swap.target"
    # sudo logs each command with its body number, and so does the shell.
    printf '[Journal]\nStorage=volatile\n' | put 644 "$root/etc/systemd/journald.conf.d/90-edgeiris.conf"
    echo 'HISTIGNORE="${HISTIGNORE:+$HISTIGNORE:}*edgeiris kit *"' | put 644 "$root/etc/profile.d/edgeiris.sh"
}

# The only ARM build of the camera's library that we know of is armel.
install_32_bit_python() {
    local packed name
    if [[ -z $wheels && -z $root && $(uname -m) == aarch64 && ! -e $home/python-armel ]]; then
        command -v mmdebstrap >/dev/null || { apt-get update -qq && apt-get install -qq --no-install-recommends mmdebstrap; }
        bash "$here/pack-python.sh" armel "$release"
    fi
    for packed in "${wheels:-$release}"/python-*.tar; do
        name=$(basename "$packed" .tar)
        [[ -e $packed && ! -e $home/$name ]] || continue
        mkdir "$release/$name"
        tar -xf "$packed" -C "$release/$name" ./lib ./usr
        # Only root can keep its bytecode, without which each start of the camera would take seconds.
        [[ -n $root ]] || "$release/bin/python" -m edgeiris.kit.devices.irishield.interpreter "$release/$name"
        sync --file-system "$release"
        mv "$release/$name" "$home"
    done
    rm -f "$release"/python-*.tar
}

install_access_point() {
    local file=$root/etc/NetworkManager/system-connections/edgeiris.nmconnection name password
    if grep -qs ^psk= "$file"; then
        name=$(sed -n 's/^ssid=//p' "$file") password=$(sed -n 's/^psk=//p' "$file")
    else
        name=edgeiris-$(python3 -c 'import secrets; print(secrets.token_hex(2))')
        password=$(python3 -c 'import secrets; print(secrets.token_hex(8))')
    fi
    # Sharing gives the phone an address, but would also lead it over the kit's link. So it is offered no
    # router and no name server, and a rule refuses whatever it sends onwards all the same.
    printf 'port=0\ndhcp-option=option:router\ndhcp-option=option:dns-server\n' |
        put 644 "$root/etc/NetworkManager/dnsmasq-shared.d/edgeiris.conf"
    put 600 "$file" <<PROFILE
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
routing-rule1=priority 100 from 0.0.0.0/0 iif wlan0 type prohibit

[ipv6]
method=disabled
PROFILE
    echo "After a restart, join the Wi-Fi network $name with the password $password and open https://10.42.0.1:8443"
}

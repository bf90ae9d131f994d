#!/bin/sh
# Prepares an image for hackhouse. It runs as root inside the sandbox, and may run again at any
# time. Its arguments are the extras that are wanted: "gui" and "goose". The room sees each line
# that is printed. One that starts with "warning: " reports a step that failed, and has the script
# tried again another day.
# shellcheck disable=SC2317 # functions that only `attempt` calls look unreachable

goose_version=1.52.0
extras=" $* "
log=/var/log/hackhouse-provision.log
mkdir -p /var/log
: >"$log"

has() { command -v "$1" >/dev/null 2>&1; }
wanted() { [ "${extras#* "$1" }" != "$extras" ]; }

if has apt-get; then
    export DEBIAN_FRONTEND=noninteractive
    refresh() { apt-get -q -o Acquire::Retries=0 -o APT::Update::Error-Mode=any update; }
    add() { apt-get -qy -o DPkg::Lock::Timeout=120 --no-install-recommends install "$@"; }
    basics="sudo ncurses-base ncurses-bin ncurses-term procps less ca-certificates"
    tools="curl git vim nano htop tmux python3 file unzip iproute2 jq libgomp1 make gcc libc6-dev"
    desktop="tigervnc-standalone-server xfce4-session xfwm4 xfdesktop4 xfce4-panel xfce4-settings
        xfce4-terminal thunar dbus-x11 xauth fonts-dejavu-core adwaita-icon-theme librsvg2-common"
    browser="novnc websockify"
elif has dnf; then
    refresh() { dnf -q makecache; }
    add() { dnf -qy install "$@"; }
    basics="sudo ncurses ncurses-term procps-ng less"
    tools="git vim-enhanced nano htop tmux python3 file unzip iproute jq make gcc"
    desktop="tigervnc-server-minimal xfce4-session xfwm4 xfdesktop xfce4-panel xfce4-settings
        xfce4-terminal Thunar dbus-x11 xorg-x11-xauth dejavu-sans-mono-fonts"
    browser="novnc python3-websockify"
elif has apk; then
    refresh() { apk update; }
    add() { apk add "$@"; }
    basics="sudo bash ncurses ncurses-terminfo procps less ca-certificates"
    tools="curl git vim nano htop tmux python3 file unzip iproute2 jq make gcc musl-dev"
    desktop="tigervnc xfce4 xfce4-terminal dbus-x11 xauth mcookie font-dejavu"
    browser="novnc websockify"
elif has pacman; then
    refresh() { pacman -Syu --noconfirm; }
    add() { pacman -S --needed --noconfirm "$@"; }
    basics="sudo ncurses procps-ng less"
    tools="curl git vim nano htop tmux python file unzip iproute2 jq make gcc"
    desktop="tigervnc xfce4 xorg-xauth ttf-dejavu"
    browser=
else
    echo "this image has no package manager that hackhouse knows, so it is used as it is"
    exit 0
fi

# attempt WHAT COMMAND...: a failure is reported, and the script goes on.
attempt() {
    what=$1
    shift
    "$@" >>"$log" 2>&1 && return
    reason=$(grep -iE '^(E:|error|curl:)' "$log" | tail -n 1)
    echo "warning: could not $what: ${reason:-see $log}"
    return 1
}

# step WHAT PACKAGES
step() {
    [ -n "$2" ] || return 0
    echo "installing $1"
    # shellcheck disable=SC2086 # the list is meant to split
    attempt "install $1" add $2
}

echo "reading the package lists"
# One stale source must not stop the rest, so the first installation decides.
refresh >>"$log" 2>&1 || stale=yes
if step "sudo and terminal descriptions" "$basics" || [ -z "$stale" ]; then
    step "everyday tools" "$tools"
    if wanted gui; then
        { has Xvnc && has xfce4-session; } ||
            step "the desktop, which takes some minutes" "$desktop"
        has websockify || step noVNC "$browser"
    fi
else
    echo "warning: the package servers cannot be reached, so the image is used as it is"
fi

fetch_goose() {
    # Alpine has musl in place of glibc.
    build=$(uname -m)-unknown-linux-gnu
    if ldd --version 2>&1 | grep -q musl; then
        build=$(uname -m)-unknown-linux-musl
    fi
    case $build in
    x86_64-*-gnu) sum=4aee1f770b405c44194c0e9407df1fb06bda4c50eee935f0d8fd10731821cc5e ;;
    aarch64-*-gnu) sum=ae602c4f6e9a785bf087da52c89908d4dc6aa605dcc17bf83293873f626d9c85 ;;
    x86_64-*-musl) sum=fdc86653285a89f7dcad6e76736af1688ab2cde44661b089328b2fc40bb79f9f ;;
    aarch64-*-musl) sum=4584ba8840fc77c2f3e48758f45543c18f1c1293d704941a8eeb5220852ce653 ;;
    *) echo "error: there is no build for $(uname -m)" && return 1 ;;
    esac
    release=https://github.com/aaif-goose/goose/releases/download/v$goose_version
    curl -fsSL --connect-timeout 15 -o goose.tar.gz "$release/goose-$build.tar.gz" || return
    if ! echo "$sum  goose.tar.gz" | sha256sum -c; then
        echo "error: the download does not have the pinned checksum"
        return 1
    fi
    tar -xzof goose.tar.gz || return
    ./goose --version || { echo "error: it does not run in this image" && return 1; }
    mkdir -p /usr/local/bin && mv goose /usr/local/bin/goose
}

if wanted goose && ! has goose && has curl && scratch=$(mktemp -d) && cd "$scratch"; then
    echo "downloading Goose $goose_version"
    attempt "install Goose (goose = false under [sandbox] skips it)" fetch_goose
    cd / && rm -rf "$scratch"
fi

if has locale && ! locale -a | grep -qix 'c\.utf-\{0,1\}8'; then
    attempt "make a UTF-8 locale" localedef -i POSIX -f UTF-8 C.UTF-8
fi
if has dbus-uuidgen; then
    mkdir -p /var/lib/dbus && dbus-uuidgen --ensure
fi
if has apt-get; then
    apt-get clean
fi
exit 0

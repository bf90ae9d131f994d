# shellcheck shell=bash
# Sourced by ./dev: finds out what a job lacks, says so, and installs it.

venv=${XDG_CACHE_HOME:-$HOME/.cache}/hackhouse/venv-$(cksum <tests/requirements.txt | cut -d' ' -f1)

as_root() {
    if [ "$(id -u)" -eq 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        echo "dev: this needs root, and there is no sudo; run it as root, then try again: $*" >&2
        return 1
    fi
}

installed_servers() {
    local name
    for name in caddy containerd docker haproxy nats-server nginx ssh tor; do
        [ ! -f "/lib/systemd/system/$name.service" ] || echo "$name"
    done
}

# Debian starts a server as it installs it. The tests start their own, on loopback.
stop_servers_but() {
    local name
    [ -d /run/systemd/system ] || return 0
    for name in $(installed_servers | grep -vxF "$1"); do
        echo "dev: disabling the new $name service" >&2
        as_root systemctl disable --quiet --now "$name"
    done
}

need_debian_packages() {
    local package servers missing=()
    if ! command -v apt-get >/dev/null; then
        echo "dev: assuming that this system has its equivalents of: $*" >&2
        return
    fi
    for package; do
        [ "$(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null)" = installed ] ||
            missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "dev: installing ${missing[*]}" >&2
    servers=$(installed_servers)
    # One stale source must not stop the rest; the install says so if it matters.
    as_root sh -c 'apt-get update -qq; DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends --no-remove "$@" >/dev/null' - "${missing[@]}"
    stop_servers_but "$servers"
}

can_build() {
    local tool
    for tool in cc meson ninja pkg-config python3; do
        command -v "$tool" >/dev/null || return 1
    done
    pkg-config --exists libevent openssl libsodium libcurl libutf8proc jansson \
        libarchive libqrencode icu-i18n
}

# need_packages DEBIAN FEDORA ARCH: each is that system's list of names.
# shellcheck disable=SC2086,SC2206 # the lists are split on purpose
need_packages() {
    local install
    if command -v dnf >/dev/null; then
        install=(dnf install -y $2)
    elif command -v pacman >/dev/null; then
        install=(pacman -S --needed --noconfirm $3)
    else
        need_debian_packages $1
        return
    fi
    echo "dev: running ${install[*]}" >&2
    as_root "${install[@]}" >&2
}

need_build_tools() {
    can_build || need_packages \
        'gcc libc6-dev meson ninja-build pkg-config ca-certificates libevent-dev libssl-dev
        libsodium-dev libcurl4-openssl-dev libutf8proc-dev libjansson-dev libarchive-dev
        libqrencode-dev libicu-dev' \
        'gcc glibc-static meson pkgconf libevent-devel openssl-devel libsodium-devel libcurl-devel
        utf8proc-devel jansson-devel libarchive-devel qrencode-devel libicu-devel' \
        'gcc meson pkgconf libevent openssl libsodium curl libutf8proc jansson libarchive qrencode
        icu'
}

need_python_tools() {
    [ ! -f "$venv/complete" ] || return 0
    need_debian_packages python3-venv
    echo "dev: installing tests/requirements.txt into $venv" >&2
    python3 -m venv --clear "$venv"
    "$venv/bin/pip" install -q --no-compile --disable-pip-version-check -r tests/requirements.txt
    touch "$venv/complete"
}

need_node() {
    command -v npm >/dev/null || need_packages 'nodejs npm' 'nodejs npm' 'nodejs npm'
}

need_test_tools() {
    need_debian_packages libcmocka-dev git procps iproute2 openssl curl tmux vim htop less nano \
        ncurses-term bubblewrap podman runc uidmap mmdebstrap sudo haproxy nginx-light chromium \
        fonts-dejavu-core zsh fish groff-base asciinema libzbar0 nftables caddy tinyproxy-bin \
        microsocks libfaketime openssh-server openssh-client python3-yaml
    # Docker's own packages conflict with Debian's.
    [ -x /usr/bin/dockerd ] || need_debian_packages docker.io
    [ -x /usr/bin/javac ] || need_debian_packages default-jdk-headless
    need_node
    need_python_tools
}

need_real_test_tools() {
    need_debian_packages tor torsocks firefox-esr
}

need_lint_tools() {
    need_debian_packages git clang-format clang-tidy shellcheck libcmocka-dev libvterm-dev \
        libtsm-dev
    need_node
    need_python_tools
}

need_package_tools() {
    need_build_tools
    need_debian_packages dpkg-dev mmdebstrap debian-archive-keyring uidmap clang lld llvm \
        qemu-user-static
    need_node
}

need_fuzz_tools() {
    need_build_tools
    need_debian_packages clang libclang-rt-dev
}

need_bench_tools() {
    need_test_tools
    need_debian_packages libvterm-dev libtsm-dev mosh nats-server
}

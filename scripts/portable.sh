#!/usr/bin/env bash
# portable.sh MACHINE OUTPUT: makes the portable download for x86_64 or aarch64 in the folder OUTPUT.
#
# It is built against Debian 12's libraries, unpacked into a folder, and carries all of them but the
# C library. That one stays the system's, so that its resolver, accounts and character sets work.
set -euo pipefail
shopt -s inherit_errexit
umask 022

machine=$1 output=$(realpath "$2")
case $machine in
x86_64) architecture=amd64 ;;
aarch64) architecture=arm64 ;;
*) echo "portable.sh: the machine is x86_64 or aarch64, not $machine" >&2 && exit 2 ;;
esac
cd "$(dirname "$0")/.."
triplet=$machine-linux-gnu
work=$PWD/build/portable/$machine
root=$work/root build=$work/build staged=$work/staged/hackhouse
libraries=lib/hackhouse licences=share/doc/hackhouse/licences

packages=(libc6-dev libgcc-12-dev libevent-dev libssl-dev libsodium-dev libcurl4-openssl-dev
    libutf8proc-dev libjansson-dev libarchive-dev libqrencode-dev libcmocka-dev ca-certificates
    base-files)

# A root is kept for a day, so that a download has Debian's latest security fixes.
unpack_root() {
    local link recipe
    recipe=$(cksum <scripts/portable.sh)
    [ "$(find "$work/recipe" -mtime 0 -exec cat {} + 2>/dev/null)" != "$recipe" ] || return 0
    echo "dev: unpacking Debian 12's $architecture libraries into $root" >&2
    rm -rf "$work"
    mkdir -p "$root"
    # shellcheck disable=SC2016 # the hook's shell expands it
    mmdebstrap --quiet --variant=extract --architectures="$architecture" --skip=check/qemu \
        --include="${packages[*]}" --extract-hook='cp -a "$1/var/cache/apt/archives" "$1/debs"' \
        bookworm | tar -x -C "$root" --exclude=./dev --no-same-owner
    find "$root" -lname '/*' | while read -r link; do
        ln -sfnr "$root$(readlink "$link")" "$link"
    done
    # The shared libarchive would bring 35 MB of XML and Unicode tables, of which tar needs none.
    # The linker drops the static one's other formats, and their libraries with them.
    rm "$root/usr/lib/$triplet"/libarchive.so*
    rm "$root/usr/lib/$triplet/libevent.so" # see src/base/old_glibc.c
    echo "$recipe" >"$work/recipe"
}

# An RPATH, unlike a RUNPATH, also serves the libraries' libraries. No child inherits either.
compile() {
    local cache
    cache=$(command -v ccache) || true
    cat >"$work/cross.ini" <<END
[binaries]
c = [${cache:+"'ccache', "}'clang', '--target=$triplet', '--sysroot=$root']
c_ld = 'lld'
ar = 'llvm-ar'
strip = 'llvm-strip'
pkgconfig = 'pkg-config'
exe_wrapper = ['qemu-$machine-static', '-L', '$root']
[properties]
needs_exe_wrapper = true
sys_root = '$root'
pkg_config_libdir = '$root/usr/lib/$triplet/pkgconfig'
[built-in options]
c_args = ['-DHACKHOUSE_PORTABLE=1']
c_link_args = ['-Wl,--gc-sections', '-Wl,--disable-new-dtags', '-Wl,-rpath,\$ORIGIN/../$libraries']
[host_machine]
system = 'linux'
cpu_family = '$machine'
cpu = '$machine'
endian = 'little'
END
    [ -f "$build/build.ninja" ] ||
        meson setup "$build" --cross-file "$work/cross.ini" --prefix=/ --bindir=bin --datadir=share \
            --mandir=share/man --strip -Ddebug=false -Doptimization=2 -Dweb=enabled >"$work/setup.txt" ||
        { cat "$work/setup.txt" >&2 && return 1; }
    ninja -C "$build" hackhouse deploy/{hackhouse.1,hackhouse,_hackhouse,hackhouse.fish} >&2
    rm -rf "$staged"
    meson install -C "$build" --destdir "$staged" --quiet --no-rebuild
    rm -r "${staged:?}/lib" # the relay's service, which is for /usr
}

# Prints "FILE PACKAGE SOURCE VERSION" for each file of the root.
list_owners() {
    local deb owner
    for deb in "$root"/debs/*.deb; do
        # shellcheck disable=SC2016 # dpkg's own fields
        owner=$(dpkg-deb -W --showformat '${Package} ${source:Package} ${source:Version}' "$deb")
        dpkg-deb -I "$deb" md5sums | awk -v owner="$owner" '{ print $2, owner }'
    done
}

owner_of() {
    awk -v file="$(realpath --relative-to "$root" "$1")" '$1 == file { print $2 }' "$work/owners"
}

credit() {
    cp "$root/usr/share/doc/$1/copyright" "$staged/$licences/$1.txt"
    awk -v package="$1" '$2 == package { printf "%-24s %s=%s\n", $2, $3, $4; exit }' "$work/owners"
}

# Copies what a file needs, and what that needs, and prints the packages that they came from.
# Further arguments name what it opens at run time.
carry_libraries() {
    local name file owner
    for name in $(llvm-readelf -d "$1" | sed -n 's/.*(NEEDED).*\[\(.*\)\]/\1/p') "${@:2}"; do
        file=$root/usr/lib/$triplet/$name
        [ -e "$file" ] || file=$root/lib/$triplet/$name
        owner=$(owner_of "$file")
        [[ $owner != libc6 && ! -e $staged/$libraries/$name ]] || continue
        cp "$file" "$staged/$libraries/$name"
        echo "$owner"
        carry_libraries "$file"
    done
}

carry() {
    local carried package
    mkdir -p "$staged/$libraries" "$staged/$licences"
    list_owners >"$work/owners"
    carried=$(carry_libraries "$staged/bin/hackhouse" libcurl.so.4)
    awk 1 "$root"/usr/share/ca-certificates/mozilla/*.crt >"$staged/$libraries/authorities.pem"
    cp -rL "$root/usr/share/common-licenses" "$staged/$licences/"
    node web/licenses.mjs >"$staged/$licences/browser-page.txt"
    cat >"$staged/$licences/README" <<END
This download carries Debian 12's builds of the packages below, unchanged. libarchive and libevent
are linked into the program, and the C library into the steward that it starts in sandboxes. The rest
are in $libraries, where you may replace them. Each one's terms are in this folder, with the
licences that they refer to in common-licenses. On Debian 12, 'apt-get source' and the second column
give its source. browser-page.txt has the terms of what the browser page holds.

END
    for package in $(sort -u <<<"$carried") ca-certificates lib{archive,event,c6}-dev; do
        credit "$package"
    done >>"$staged/$licences/README"
}

unpack_root
compile
carry
download=$output/hackhouse-linux-$machine.tar.gz
tar -C "$staged/.." --sort=name --owner=0 --group=0 --numeric-owner -czf "$download" hackhouse
echo "$download"

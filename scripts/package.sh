#!/usr/bin/env bash
# package.sh BUILD OUTPUT: makes a Debian package in the folder OUTPUT from a build for /usr.
set -euo pipefail
umask 022

build=$(realpath "$1")
root=$build/debian/hackhouse
rm -rf "$build/debian"
meson install -C "$build" --destdir "$root" --quiet --no-rebuild
gzip -9n "$root/usr/share/man/man1/hackhouse.1"
mkdir "$root/DEBIAN"

version=$("$root/usr/bin/hackhouse" --version | cut -d' ' -f2)
architecture=$(dpkg --print-architecture)
# dpkg-shlibdeps insists on being in a source package.
echo 'Source: hackhouse' >"$build/debian/control"
libraries=$(cd "$build" && dpkg-shlibdeps -O "$root/usr/bin/hackhouse" | cut -d= -f2-)

cat >"$root/DEBIAN/control" <<END
Package: hackhouse
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-hackhouse} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: $libraries, libcurl4, ca-certificates
Recommends: bubblewrap
Suggests: podman, uidmap
Section: net
Priority: optional
Description: end-to-end-encrypted terminal room with a shared sandbox
 A small group chats, sends files and shares a disposable shell or desktop.
 People and AI agents act in it only while its owner allows them to.
END
(cd "$root" && find usr -type f -print0 | sort -z | xargs -0 md5sum >DEBIAN/md5sums)

package=$2/hackhouse_${version}_$architecture.deb
dpkg-deb --root-owner-group --build "$root" "$package" >/dev/null
echo "$package"

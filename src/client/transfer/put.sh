#!/bin/sh
# Takes a copy into the present folder of the sandbox. It prints that folder and a NUL, and reads a
# line with the size, then the content. An end of input that comes early leaves nothing.
name=$1 part=$2 kind=$3 mode=$4 modified=$5
# The last entry of a tar that is whole. The name of no copy starts with a blank.
end_mark=" whole"

fail() { echo "$1" && exit 1; }
# shellcheck disable=SC2317 # the trap calls it
clear_up() { rm -rf "$part" || { chmod -R u+rwx "$part" && rm -rf "$part"; }; } 2>/dev/null
check_name() {
    if [ -e "./$name" ] || [ -L "./$name" ]; then
        fail 'that name is taken here; move the old one away first'
    fi
}

printf '%s\0' "$(pwd -P)"
check_name
read -r size || exit 1
# A file system with no blocks at all does not count them.
# shellcheck disable=SC2004 # the variable holds an expression, which dash takes only this way
if free=$(stat -fc '%b ? %a * %S : size' . 2>/dev/null) && [ "$(($free))" -lt "$size" ]; then
    fail "the sandbox's disk has no space for it; free some there, then try again"
fi

trap clear_up EXIT
trap 'exit 1' HUP INT PIPE TERM
mkdir -m 700 "$part" || exit
if [ "$kind" = folder ]; then
    command -v tar >/dev/null || fail 'the sandbox has no tar; install it there'
    TAR_OPTIONS=--warning=none tar -xpof - -C "$part" || exit
    [ -e "$part/$end_mark" ] || exit 1
    # Moving a folder writes to it.
    chmod u+w "$part/$name"
else
    cat >"$part/$name" && [ "$(($(wc -c <"$part/$name")))" -eq "$size" ] || exit 1
    { touch -d "@$modified" "$part/$name" || touch -d "@${modified%.*}" "$part/$name"; } 2>/dev/null
fi
check_name
mv -n "$part/$name" . || exit
[ ! -e "$part/$name" ] || fail 'it cannot take its name'
chmod "$mode" "./$name" 2>/dev/null
exit 0

#!/bin/sh
# Gives a copy of the first of its arguments that exists in the sandbox. It prints
# "CHOICE KIND SIZE MODE TIME PATH" and a NUL, then the content. After a folder's tar come a NUL,
# tar's exit status on a line, and what tar had to say.
fail() { echo "$1" && exit 1; }

choice=0
for typed; do
    case $typed in
    \~ | \~/*) path=$HOME${typed#?} ;;
    /*) path=$typed ;;
    *) path=./$typed ;;
    esac
    [ -e "$path" ] && break
    choice=$((choice + 1))
done
[ -e "$path" ] || fail 'there is no such file; check the path'
[ -r "$path" ] || fail 'the shared shell may not read it'

if [ -f "$path" ]; then
    mode=666
    [ -x "$path" ] && mode=777
    facts=$(stat -Lc '%s %a %.9Y' "$path" 2>/dev/null) || facts="$(($(wc -c <"$path"))) $mode -"
    printf '%s\0' "$choice file $facts $(readlink -f "$path" 2>/dev/null)"
    exec cat "$path" 2>/dev/null
fi
[ -d "$path" ] || fail 'it is neither a file nor a folder'
command -v tar >/dev/null || fail 'the sandbox has no tar; install it there'
cd -P "$path" 2>/dev/null || fail 'the shared shell may not enter it'
size=$(du -sb . 2>/dev/null)
size=${size%%[!0-9]*}
printf '%s\0' "$choice folder ${size:-0} 0 - $PWD"
# Only GNU tar reads the options. Its usual format has no parts of a second.
export TAR_OPTIONS='--format=posix --quoting-style=literal' LANGUAGE=C
{ said=$(tar -cf - . 2>&1 >&3); } 3>&1
printf '\0%s\n%s\n' "$?" "$said"

#!/bin/sh
# desktop.sh start|resume SOCKET private|shared: starts XFCE as the shared shell's account, and ends
# once VNC answers on SOCKET. "resume" does so only in a snapshot that had a desktop. TCP ports are
# opened only on a private network: on a shared one, any user of the host could reach them.

socket=$2
folder=${socket%/*}
marker=$HOME/.hackhouse-desktop
[ "$1" = start ] || [ -e "$marker" ] || exit 3

for program in Xvnc xauth mcookie dbus-run-session xfce4-session; do
    if ! command -v "$program" >/dev/null; then
        echo "warning: the image has no $program"
        exit 1
    fi
done

echo "starting the desktop"
rm -rf "$folder" /tmp/.X1-lock /tmp/.X11-unix/X1
mkdir -m 700 "$folder" || exit 1
export DISPLAY=:1 XAUTHORITY="$HOME/.Xauthority" XDG_RUNTIME_DIR="$folder"
: >"$XAUTHORITY"
xauth -q add :1 . "$(mcookie)" || exit 1
chmod 640 "$XAUTHORITY" # every member's programs may open windows

port=-1
[ "$3" = shared ] || port=5901
Xvnc :1 -auth "$XAUTHORITY" -nolisten tcp -nolisten local -geometry 1280x800 -depth 24 \
    -desktop hackhouse -SecurityTypes None -AlwaysShared -localhost -rfbport "$port" \
    -rfbunixpath "$socket" -rfbunixmode 384 >"$folder/log" 2>&1 &
server=$!

until [ -S "$socket" ] && [ -S /tmp/.X11-unix/X1 ]; do
    if ! kill -0 "$server" 2>/dev/null; then
        echo "warning: Xvnc ended: $(grep . "$folder/log" | tail -n 2 | tr '\n' ' ')"
        exit 1
    fi
    sleep 0.1
done

# Someone may log out; the desktop then comes back.
sh -c 'while kill -0 "$0"; do dbus-run-session xfce4-session; sleep 1; done' "$server" \
    >>"$folder/log" 2>&1 &

if [ "$3" = private ] && command -v websockify >/dev/null; then
    websockify --web /usr/share/novnc 127.0.0.1:6080 "127.0.0.1:$port" >>"$folder/log" 2>&1 &
fi
: >"$marker"

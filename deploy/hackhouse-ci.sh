#!/usr/bin/env bash
# hackhouse-ci FLAGS: 'hackhouse share --drive', for a CI job whose log anyone may read.
#
# The log gets the invite, which leads only to the door, and the keys that came in. It gets no chat,
# which may hold secrets, and no name from the door, which could pose as an order to the runner.
set -euo pipefail

write_log() {
    local line key is_open=false seen=$'\n' text='(([^"\\]|\\.)*)'
    local ready='^\{"event":"ready",.*,"invite":"([^"]+)"'
    local moved='^\{"event":"notice","text":"(hackhouse://[][[:alnum:].:/_-]+#[[:alnum:]._-]{40,})'
    local said="^\\{\"event\":\"(notice|error)\",\"text\":\"$text\""
    local proven="\"key\":\"$text\"(.*)"

    while IFS= read -r line; do
        if [[ $line =~ $ready || $line =~ $moved ]]; then
            is_open=true
            echo "To open this job's shell, run: hackhouse join '${BASH_REMATCH[1]}'"
        elif ! $is_open && [[ $line =~ $said ]]; then
            echo "${BASH_REMATCH[1]}: ${BASH_REMATCH[2]}"
        elif [[ $line == '{"event":"roster",'* ]]; then
            while [[ $line =~ $proven ]]; do
                key=${BASH_REMATCH[1]} line=${BASH_REMATCH[3]}
                [[ $seen == *$'\n'"$key"$'\n'* ]] || { seen+=$key$'\n' && echo "came in: $key"; }
            done
        fi
    done
    ! $is_open || echo "The room has closed."
}

# It takes this script's place, so that a cancelled job's signal reaches it.
exec "$(dirname "$(realpath "$0")")/hackhouse" share --json --drive "$@" </dev/null > >(write_log)

# shellcheck shell=sh disable=SC2030,SC2031 # another index is meant for its subshell alone
# Checkpoints, run by checkpoint.c. Each folder has a git store of its own under $SANDBOX_SCRATCH, so
# the project's repository is never written to, and can be deleted. One function runs at a time.
# The first two arguments of each are the sandbox's id and the task's.

FILES_MAX=200000
MEBIBYTES_MAX=1024
LISTED_MAX=1000
NAMED_MAX=20

fail() {
    echo "$1" >&2
    exit 1
}

# Lists end each name with a NUL. For tools that read lines, a newline in a name becomes \1.
as_lines() { tr '\0\n' '\n\1'; }
as_list() { tr '\n\1' '\0\n'; }

use_store() {
    store=$SANDBOX_SCRATCH/$1/store-$(printf %s "$root" | git -C / hash-object --stdin)
    export GIT_DIR="$store" GIT_WORK_TREE="$root"
    unset GIT_INDEX_FILE GIT_OBJECT_DIRECTORY
    rm -f "$store/index.lock"
}

make_store() {
    git init -q --template= && mkdir "$store/info" || exit
    # Files come back byte for byte, and no attribute hides a change.
    echo '* -text -filter -ident -working-tree-encoding !diff' >"$store/info/attributes"
    cat >>"$store/config" <<'END'
[core]
    autocrlf = false
    compression = 1
    fsmonitor = false
    fsync = none
    hooksPath = /dev/null
    ignoreCase = false
    protectNTFS = false
    quotePath = false
    splitIndex = false
END
}

open_task() {
    task=$SANDBOX_SCRATCH/$1/$2
    root=$(cat "$task/root" 2>/dev/null) || fail 'that task has no checkpoint'
    read -r before <"$task/before"
    use_store "$1"
}

open_ended_task() {
    open_task "$1" "$2"
    after=$(cat "$task/after" 2>/dev/null) || fail 'what that task changed could not be recorded'
}

# Git stops at a repository within the folder, unless the index has an entry below it. The made-up
# entry then counts as deleted, and goes again.
list_new_files() {
    for _ in 1 2 3 4 5 6 7 8; do
        git ls-files -z --others --exclude-standard >"$store/new" 2>"$store/warnings" ||
            fail "$(cat "$store/warnings")"
        as_lines <"$store/new" | grep -a '/$' >"$store/nested" || return 0
        awk -v blob="$(git hash-object /dev/null)" '{ print "100644 " blob "\t" $0 ".hackhouse" }' \
            "$store/nested" | as_list | git update-index -z --index-info || exit
    done
}

# Git forgets that a file was private, so those are noted on the way.
check_size() {
    [ "$(tr -dc '\0' <"$store/changed" | wc -c)" -le $FILES_MAX ] ||
        fail "$root has more than $FILES_MAX files that git does not ignore"
    xargs -0 stat -c '%s %a %n' -- <"$store/changed" 2>/dev/null |
        PRIVATE=$store/private awk -v max=$MEBIBYTES_MAX '
            { total += $1 }
            $2 ~ /00$/ { sub(/^[^ ]* [^ ]* /, ""); print >>ENVIRON["PRIVATE"] }
            END { exit total > max * 1048576 }' ||
        fail "$root has more than $MEBIBYTES_MAX MiB that git does not ignore"
}

# The threshold puts all files in one pack.
add_changed() {
    [ -s "$store/changed" ] || return 0
    check_size
    git -c core.bigFileThreshold=1 update-index -z --add --remove --replace --stdin \
        <"$store/changed" 2>/dev/null && return
    # That gives up at the first file that it cannot read. This goes on, with status 1.
    git add --all --ignore-errors || [ $? -eq 1 ] || exit
    has_unread_files=yes
}

# Brings the index up to date with the folder.
record() {
    # A task may have removed all of it.
    mkdir -p "$root" && cd "$root" || exit
    list_new_files
    git diff-files -z --name-only | cat - "$store/new" >"$store/changed" || exit
    add_changed
}

# Git does not ignore a file that the checkout tracks, whatever the rules say.
list_tracked() {
    key=$(cat "$task/rules" && stat -c '%i %s %y' "$tracked" 2>/dev/null)
    [ "$key" != "$(cat "$store/tracked-key" 2>/dev/null)" ] || return 0
    (
        unset GIT_DIR GIT_WORK_TREE
        [ ! -f "$tracked" ] ||
            git -c core.fsmonitor=false ls-files -z --cached --ignored --exclude-standard
    ) >"$store/tracked"
    echo "$key" >"$store/tracked-key"
}

# Prints the files and folders that are there but could not be recorded.
list_unread() {
    sed -n "s|^warning: could not open directory '\(.*\)/': .*|\1|p" "$store/warnings"
    [ -n "$has_unread_files" ] || return 0
    git diff-files -z --name-only | git update-index -z --force-remove --stdin
    git ls-files -z --others --exclude-standard | as_lines
}

ignore_rules() {
    git ls-files --stage -- '*.gitignore' | cat - "$store/info/exclude" | git hash-object --stdin
}

# The whole checkout, if the shell is in one; but a home folder under git is not a project.
find_root() {
    here=$(pwd -P) home=$(cd && pwd -P) exclude=/dev/null tracked=/dev/null
    if root=$(git rev-parse --show-toplevel 2>/dev/null) && [ "$root" != "$home" ] &&
        { [ "$root" = "$here" ] || ! git check-ignore -q .; }; then
        exclude=$(cd "$root" && cd "$(git rev-parse --git-common-dir)" && pwd)/info/exclude
        tracked=$(git rev-parse --absolute-git-dir)/index
    else
        root=$here
    fi
    [ "$root" != / ] || fail 'the shell is in /, which is too large'
}

take_before() {
    command -v git >/dev/null || fail 'the sandbox has no git'
    [ -d "$SANDBOX_SCRATCH" ] || mkdir -m 700 "$SANDBOX_SCRATCH" || exit
    # A snapshot brings along those of the sandbox that it was taken from.
    [ -d "$SANDBOX_SCRATCH/$1" ] || rm -rf "${SANDBOX_SCRATCH:?}"/*
    find_root
    task=$SANDBOX_SCRATCH/$1/$2
    mkdir -p "$task" && date +%s >"$task/began" || exit
    use_store "$1"
    [ -d "$store" ] || make_store
    {
        cat "$exclude" 2>/dev/null
        printf '\n%s\n' '.hackhouse-*'
        # Histories, caches and keys live there.
        [ "$root" != "$home" ] || echo '/.*'
    } >"$store/info/exclude"
    has_unread_files=
    record
    # What has been recorded, and is now ignored, goes. Whoever may have added such files removes
    # $store/rules.
    ignore_rules >"$task/rules"
    list_tracked
    rules=$(cat "$task/rules" "$store/tracked" | git hash-object --stdin)
    if [ "$rules" != "$(cat "$store/rules" 2>/dev/null)" ]; then
        git ls-files -z --cached --ignored --exclude-standard |
            git update-index -z --force-remove --stdin
        cp "$store/tracked" "$store/changed" && add_changed
        echo "$rules" >"$store/rules"
    fi
    list_unread >"$task/unread" && git write-tree >"$task/before" || exit
    printf %s "${here#"$root"}" >"$task/below" && printf %s "$root" >"$task/root"
}

# A file that the task stopped ignoring is not new: a diff must not show it, nor undo delete it.
forget_what_was_ignored() {
    rm -f "$store/rules"
    mkdir "$task/then" || exit
    (
        cd "$task/then" || exit
        export GIT_INDEX_FILE="$task/index" GIT_WORK_TREE="$task/then"
        git read-tree "$before" || exit
        git ls-files -z -- '*.gitignore' | git checkout-index -z --stdin || exit
        git diff-tree -r -z --name-only --diff-filter=A "$before" "$after" |
            git check-ignore -z --stdin --no-index || [ $? -eq 1 ]
    ) >"$task/ignored" || exit
    git update-index -z --force-remove --stdin <"$task/ignored" && after=$(git write-tree) || exit
    rm -rf "$task/then" "$task/index" "$task/ignored"
}

# Nor is a file new that the task made readable, or that it has not touched: one that came with a
# folder from elsewhere, or that a .gitignore hid along with itself.
forget_what_was_there() {
    git diff-tree -r -z --name-only --diff-filter=A "$before" "$after" >"$task/added" || exit
    [ -s "$task/added" ] || return 0
    git diff-tree -r -z --name-only -M100% --diff-filter=A "$before" "$after" |
        xargs -0 stat -c '%Z %n' -- >"$task/times" 2>/dev/null
    as_lines <"$task/added" | TASK=$task awk -v began="$(cat "$task/began")" '
        BEGIN {
            while ((getline path <(ENVIRON["TASK"] "/unread")) > 0) old[path]
            while ((getline path <(ENVIRON["TASK"] "/times")) > 0)
                if (path + 0 < began + 0 && sub(/^[0-9]+ /, "", path)) old[path]
        }
        {
            path = $0
            while (!(path in old) && sub(/\/[^\/]*$/, "", path)) continue
            if (path in old) print
        }' | as_list >"$task/old"
    [ -s "$task/old" ] || return 0
    git update-index -z --force-remove --stdin <"$task/old" && after=$(git write-tree) || exit
}

# Prints where the shell was below the root, a line for each of the first files, and their number.
take_after() {
    open_task "$1" "$2"
    record
    after=$(git write-tree) || exit
    [ "$(ignore_rules)" = "$(cat "$task/rules")" ] || forget_what_was_ignored
    forget_what_was_there
    echo "$after" >"$task/after" || exit
    as_lines <"$task/below"
    echo
    git diff-tree -r -z --numstat "$before" "$after" | as_lines |
        awk -v max=$LISTED_MAX 'NR <= max { print } END { print NR }'
}

# $3 is the most bytes to print.
show_diff() {
    open_ended_task "$1" "$2"
    GIT_WORK_TREE=$task git -C "$task" diff-tree -r -p -M "$before" "$after" | head -c "$3"
}

# Prints the lines of `git diff-tree` that lead from the task's end to its start, for the files that
# are as it left them. Others go to $task/kept, unless they are back as they were.
plan_undo() {
    git diff-tree -r -z --name-only "$before" "$now" | as_lines >"$task/differs"
    git diff-tree -r -z --name-only "$after" "$now" | as_lines >"$task/since"
    git diff-tree -r -z "$after" "$before" | as_lines | TASK=$task awk '
        function parent(path) { return sub(/\/[^\/]*$/, "", path) ? path : "" }
        BEGIN {
            while ((getline path <(ENVIRON["TASK"] "/differs")) > 0) differs[path]
            while ((getline path <(ENVIRON["TASK"] "/since")) > 0) {
                if (!(path in differs)) continue
                since[path]
                for (; path != ""; path = parent(path)) touched[path]
            }
        }
        {
            getline path
            if (!(path in differs)) next
            taken = path in touched
            for (above = parent(path); above != ""; above = parent(above)) taken += above in since
            if (taken) print path >(ENVIRON["TASK"] "/kept")
            else print $2 " " $4 "\t" path
        }'
}

# Prints how many files it restored and how many it did not, then the first of those.
undo() {
    open_ended_task "$1" "$2"
    rm -f "$store/rules"
    record
    now=$(git write-tree) || exit
    : >"$task/kept"
    plan_undo >"$task/plan" || exit
    wanted=$(
        export GIT_INDEX_FILE="$task/index"
        git read-tree "$now" && as_list <"$task/plan" | git update-index -z --index-info &&
            git write-tree
    ) && git read-tree -m -u "$now" "$wanted" || exit
    cut -f 2- "$task/plan" >"$task/restored"
    # shellcheck disable=SC2016
    [ ! -f "$store/private" ] || grep -aFxf "$store/private" "$task/restored" | as_list |
        xargs -0 sh -c 'for file; do [ -L "./$file" ] || chmod go= "./$file"; done' sh 2>/dev/null
    # Git only warns of a file that it cannot remove.
    record
    git diff-tree -r -z --name-only "$wanted" "$(git write-tree)" | as_lines |
        grep -aFxf "$task/restored" >"$task/stuck"
    [ ! -s "$task/stuck" ] || fail "the shared shell may not change $(head -n 5 "$task/stuck")"
    wc -l <"$task/restored"
    wc -l <"$task/kept"
    head -n $NAMED_MAX "$task/kept"
}

# shellcheck shell=sh
# A project's side in the sandbox, run by services.c and client/project/bring.c.
# A checkout that came in has the ref $START for its files as they came, and $PULLED for the last
# commit that was offered to anyone.

START=refs/hackhouse/start
PULLED=refs/hackhouse/pulled

fail() {
    echo "$1" >&2
    exit 1
}

need_git() {
    command -v git >/dev/null || fail 'the sandbox has no git; install it there'
    unset GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE GIT_OBJECT_DIRECTORY
    export GIT_LFS_SKIP_SMUDGE=1
    # So that a trap on EXIT runs.
    trap 'exit 1' HUP PIPE TERM
}

git() {
    command git -c core.hooksPath=/dev/null -c core.fsync=none -c core.quotePath=false "$@"
}

resolve() {
    git rev-parse -q --verify "$1"
}

# Reads a line with a pack's name, its size and its index's size, and then both. Making the index
# here would mean unpacking all of the history.
store_pack() {
    read -r name pack_size index_size || fail 'the project did not arrive'
    pack=.git/objects/pack/pack-$name
    cat >"$pack.pack" || exit
    [ "$(wc -c <"$pack.pack")" -eq $((pack_size + index_size)) ] ||
        fail 'the project did not all arrive'
    tail -c "$index_size" "$pack.pack" >"$pack.idx" &&
        dd if=/dev/null of="$pack.pack" bs=1 seek="$pack_size" 2>/dev/null
}

# Its input is a line for each shallow commit and each tag, an empty line, and a pack.
unpack() {
    while IFS=' ' read -r id name && [ -n "$id" ]; do
        if [ -n "$name" ]; then
            printf 'create %s %s\n' "$name" "$id" >>.git/tags
        else
            echo "$id" >>.git/shallow
        fi
    done
    store_pack || exit
    [ ! -f .git/tags ] || { git update-ref --stdin <.git/tags && rm .git/tags; }
}

# take FOLDER FORMAT BRANCH COMMIT STAGED WORKING: makes a checkout, and prints where. FOLDER starts
# at the home folder, and gets a number if it is taken. The branch or the commit may be empty.
take() {
    need_git
    case $1 in /*) folder=$1 ;; *) folder=$HOME/$1 ;; esac
    part=${folder%/*}/.hackhouse-$$.part
    trap 'rm -rf "$part"' EXIT
    mkdir -p "$part" && cd "$part" && GIT_DEFAULT_HASH=$2 git init -q --template= && unpack || exit
    if [ -n "$3" ]; then
        git symbolic-ref HEAD "$3" && { [ -z "$4" ] || git update-ref HEAD "$4"; }
    else
        git update-ref --no-deref HEAD "$4"
    fi || exit
    git -c checkout.workers=0 read-tree --reset -u "$6" && git update-ref $START "$6" || exit
    [ "$5" = "$6" ] || git read-tree --reset "$5" || exit
    git var GIT_COMMITTER_IDENT >/dev/null 2>&1 ||
        { git config user.name "${USER:-house}" && git config user.email house@sandbox.invalid; }
    mkdir .git/hooks .git/info
    rmdir "$folder" 2>/dev/null
    place=$folder number=1
    while [ -e "$place" ] || [ -L "$place" ]; do
        number=$((number + 1))
        place=$folder-$number
    done
    mv "$part" "$place" && cd "$place" && pwd -P
}

# The project that the shell is in; or else the one at $1; or else any checkout that it is in.
enter_project() {
    need_git
    if ! resolve $START >/dev/null 2>&1 && [ -n "$1" ]; then
        cd "$1" 2>/dev/null || fail "$1 is gone; if it was moved, take the shell there"
    fi
    top=$(git rev-parse --show-toplevel 2>/dev/null) ||
        fail 'the sandbox has no project; its owner brings one in with /project PATH'
    cd "$top" || exit
}

# Prints the tree of all files that git does not ignore. The project's index stays as it is.
working_tree() (
    index=$(git rev-parse --git-path index)
    export GIT_INDEX_FILE="$index.hackhouse-$$"
    trap 'rm -f "$GIT_INDEX_FILE" "$GIT_INDEX_FILE.lock"' EXIT
    [ ! -f "$index" ] || cp -p "$index" "$GIT_INDEX_FILE" || exit
    git -c advice.addEmbeddedRepo=false -c core.safecrlf=false add --all && git write-tree
)

# $2 is the most bytes to print.
show_diff() {
    enter_project "$1"
    resolve $START >/dev/null || fail 'this checkout did not come in with /project'
    tree=$(working_tree) || exit
    git diff-tree -r -p -M $START "$tree" | head -c "$2"
}

holds() {
    [ -z "$2" ] || { [ -n "$1" ] && git merge-base --is-ancestor "$2" "$1"; }
}

commit() {
    GIT_AUTHOR_NAME=hackhouse GIT_AUTHOR_EMAIL=house@sandbox.invalid GIT_COMMITTER_NAME=hackhouse \
        GIT_COMMITTER_EMAIL=house@sandbox.invalid git commit-tree --no-gpg-sign "$@" "$tree"
}

# A commit with all of the work. It descends from the last one offered, so whoever took that loses
# nothing by moving on, even after an amend or a reset here.
find_tip() {
    head=$(resolve 'HEAD^{commit}') last=$(resolve $PULLED)
    if holds "$head" "$last"; then
        last=
    elif holds "$last" "$head"; then
        head=
    fi
    if { [ -z "$head" ] || [ -z "$last" ]; } && [ "$(resolve "$head$last^{tree}")" = "$tree" ]; then
        echo "$head$last"
    elif [ -n "$last" ] && [ "$(resolve 'HEAD^{tree}')" = "$tree" ]; then
        commit ${head:+-p "$head"} -p "$last" -m 'Join the work to what was pulled before'
    else
        commit ${head:+-p "$head"} ${last:+-p "$last"} -m 'Work left uncommitted in the sandbox'
    fi
}

has_own_work() (
    cd "$1" && tree=$(working_tree) || exit 0
    [ "$tree" != "$(resolve $START)" ] && [ "$tree" != "$(resolve "$PULLED^{tree}")" ]
)

name_what_stays() {
    git for-each-ref --count=20 --no-merged="$tip" --format='stays the branch %(refname:strip=2)' \
        refs/heads
    ! resolve refs/stash >/dev/null || echo 'stays the stash'
    git ls-tree -r "$tip" | grep -a '^160000' | cut -f 2- | while IFS= read -r nested; do
        [ ! -e "$nested/.git" ] || ! has_own_work "./$nested" ||
            printf 'stays the work in %s, which is a repository of its own\n' "$nested"
    done
}

# Prints the header that project/header.h describes, reads a line for each commit that the receiver
# has and an empty one, and prints a pack of the rest.
send_work() {
    enter_project "$1"
    tree=$(working_tree) && tip=$(find_tip) && git update-ref $PULLED "$tip" || exit
    printf 'folder %s\ntip %s\n' "$(pwd -P | tr -d '\n')" "$tip"
    sed 's/^/shallow /' "$(git rev-parse --git-path shallow)" 2>/dev/null
    name_what_stays
    echo
    {
        echo "$tip"
        sed '/^$/q' | grep -x '[0-9a-f]\{40,64\}' |
            git cat-file --batch-check='^%(objectname)' | grep '^^'
    } | git pack-objects -q --revs --stdout --delta-base-offset
}

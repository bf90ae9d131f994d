name: hackhouse
description: Opens an end-to-end-encrypted shell on a Linux job, for the allowed ssh keys alone.

inputs:
  allow:
    description: >-
      Who may come in: github:USER, gitlab:USER, codeberg:USER or a file of public keys. Separate
      several by commas or lines.
    required: true
  via:
    description: The route to the job, such as auto or ssh://USER@HOST.
    default: auto
  wait:
    description: Seconds for someone to come, after which the job goes on.
    default: "600"
  timeout:
    description: Seconds after which the shell closes, whoever is there.
    default: "3600"
  download:
    description: >-
      A file or an https URL that holds the portable download. By default it comes from the release
      of this action's own repository and version.
  sha256:
    description: What the download's SHA-256 must be.

# Every value reaches a script as a variable, and is never written into one.
runs:
  using: composite
  steps:
    - name: Get hackhouse
      id: get
      shell: bash
      env:
        DOWNLOAD: ${{ inputs.download }}
        SHA256: ${{ inputs.sha256 }}
        REPOSITORY: ${{ github.action_repository }}
      run: |
        if [ "$(uname -s)" != Linux ]; then
          echo "hackhouse: this action needs a Linux runner" >&2
          exit 1
        fi
        # The action's own files name the version, whether its ref is a tag, a branch or a commit.
        version=$(sed -n "s/^  version: '\(.*\)',\$/\1/p" "$GITHUB_ACTION_PATH/meson.build")
        release=$GITHUB_SERVER_URL/${REPOSITORY:-$GITHUB_REPOSITORY}/releases/download/v$version
        source=${DOWNLOAD:-$release/hackhouse-linux-$(uname -m).tar.gz}
        folder=$(mktemp -d "$RUNNER_TEMP/hackhouse.XXXXXX")
        case $source in
        *://*) curl -fsSL --proto =https --retry 2 -o "$folder/download" --url "$source" ;;
        *) cp -- "$source" "$folder/download" ;;
        esac || {
          echo "hackhouse: cannot get $source; name another in the input 'download'" >&2
          exit 1
        }
        found=$(sha256sum <"$folder/download" | cut -d' ' -f1)
        if [ -n "$SHA256" ] && [ "$found" != "${SHA256,,}" ]; then
          echo "hackhouse: the download's SHA-256 is $found, not the input 'sha256'" >&2
          exit 1
        fi
        tar -xzf "$folder/download" -C "$folder"
        echo "program=$folder/hackhouse/bin/hackhouse-ci" >>"$GITHUB_OUTPUT"

    # The shell does not inherit variables whose names start with HACKHOUSE_.
    - name: Open a shell
      shell: bash
      env:
        HACKHOUSE_CI_PROGRAM: ${{ steps.get.outputs.program }}
        HACKHOUSE_CI_ALLOW: ${{ inputs.allow }}
        HACKHOUSE_CI_VIA: ${{ inputs.via }}
        HACKHOUSE_CI_WAIT: ${{ inputs.wait }}
        HACKHOUSE_CI_TIMEOUT: ${{ inputs.timeout }}
      run: |
        allowed=()
        while read -r who; do
          [ -z "$who" ] || allowed+=(--allow "$who")
        done < <(tr ',\r' '[\n*]' <<<"$HACKHOUSE_CI_ALLOW")
        if [ ${#allowed[@]} -eq 0 ]; then
          echo "hackhouse: say who may come in with the input 'allow', such as github:USER" >&2
          exit 1
        fi
        exec "$HACKHOUSE_CI_PROGRAM" "${allowed[@]}" --listen 127.0.0.1:0 --name job \
          --via "$HACKHOUSE_CI_VIA" --wait "$HACKHOUSE_CI_WAIT" --timeout "$HACKHOUSE_CI_TIMEOUT" \
          -- bash

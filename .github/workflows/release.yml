# Attaches the Debian package and the portable downloads to a release, once it is published.
name: release

on:
  release:
    types: [published]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: ./dev package
      # The action asks for the release that is named after its version.
      - name: Check that the tag is the program's version
        env:
          TAG: ${{ github.event.release.tag_name }}
        run: |
          tar -xzf build/hackhouse-linux-x86_64.tar.gz -C "$RUNNER_TEMP"
          version=$("$RUNNER_TEMP/hackhouse/bin/hackhouse" --version | cut -d' ' -f2)
          if [ "$TAG" != "v$version" ]; then
            echo "the tag is $TAG, but meson.build says $version" >&2
            exit 1
          fi
      - uses: actions/upload-artifact@v4
        with:
          name: downloads
          path: |
            build/hackhouse-linux-*.tar.gz
            build/hackhouse_*.deb
          if-no-files-found: error

  # Apart, so that nothing that the build runs can write to the repository.
  attach:
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: downloads
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ github.event.release.tag_name }}
        run: |
          sha256sum hackhouse* >SHA256SUMS
          gh release upload --clobber "$TAG" hackhouse* SHA256SUMS

# Builds every package, and for a tag drafts a GitHub release of them. See docs/releasing.md.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  LASTPAGE_COMPONENT: ${{ github.workspace }}/dist/lastpage.wasm

jobs:
  component:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - name: Check that the tag is the version
        if: github.ref_type == 'tag'
        run: test "$GITHUB_REF_NAME" = "v$(node -p "require('./package.json').version")"
      - run: rustup update stable
      - name: Build the component and the plugin
        run: |
          make component
          make -C plugin dist COMPONENT=../target/release/guest/wasm32-wasip2/component/lastpage_guest.wasm
      - uses: actions/upload-artifact@v4
        with:
          name: dist-component
          path: dist/*.wasm
          if-no-files-found: error

  command:
    needs: component
    strategy:
      fail-fast: false
      matrix:
        include:
          # The command needs the glibc that it was built with, so this is the oldest runner.
          - { runner: ubuntu-22.04, command: lastpage }
          - { runner: macos-15, command: lastpage }
          - { runner: windows-2025, command: lastpage.exe }
    runs-on: ${{ matrix.runner }}
    env:
      COMMAND: ${{ github.workspace }}/target/release/${{ matrix.command }}
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - name: Keep the checkout's links and line ends on Windows
        run: |
          git config --global core.symlinks true
          git config --global core.autocrlf false
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          name: dist-component
          path: dist
      - run: rustup update stable
      - run: cargo build --release --locked --package lastpage
      - name: Pack the wheel, the npm package and the bundle
        run: |
          LASTPAGE_COMMAND="$COMMAND" python -m pip wheel --no-deps --wheel-dir packed ./bindings/python
          node bindings/js/pack-command.mjs "$COMMAND" packed
          (cd packaging && npm ci --ignore-scripts)
          node packaging/pack-bundle.mjs "$COMMAND" packed
      - name: Run the demo from the wheel
        run: |
          python -m pip install --no-deps packed/*.whl
          lastpage demo
      - uses: actions/upload-artifact@v4
        with:
          name: dist-${{ matrix.runner }}
          path: packed
          if-no-files-found: error

  release:
    needs: command
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v5
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - name: Pack the pure wheel
        run: python -m pip wheel --no-deps --wheel-dir dist ./bindings/python
      # The checkout does not name the platform packages, so that an install from git asks for none.
      - name: Pack the npm package, with each platform's command as an optional dependency
        run: |
          npm ci --ignore-scripts
          version=$(node -p "require('./package.json').version")
          for file in dist/lastpage-*-"$version".tgz; do
            npm pkg set "optionalDependencies.$(basename "$file" "-$version.tgz")=$version"
          done
          npm pack --pack-destination dist
      - name: Write server.json and the checksums
        run: |
          node packaging/write-server-json.mjs "$GITHUB_REPOSITORY" dist
          make -C plugin checksums
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: dist
      - name: Draft the release
        if: github.ref_type == 'tag'
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --generate-notes dist/*

name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-22.04, platform: linux-x64 }
          - { os: ubuntu-22.04-arm, platform: linux-arm64 }
          - { os: macos-latest, platform: darwin-arm64 }
          - { os: windows-latest, platform: win32-x64, suffix: .exe }
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    env:
      PLATFORM: ${{ matrix.platform }}
      PROGRAM: target/release/prelook${{ matrix.suffix }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: rustup toolchain install stable --profile minimal
      - run: cargo +stable build --release --locked
      - name: Try it
        run: PRELOOK_BIN="$PWD/$PROGRAM" fixtures/demo
      - name: Pack the program, its completions, man page and settings schema
        run: |
          folder="prelook-$GITHUB_REF_NAME-$PLATFORM"
          mkdir -p dist "$folder/completions"
          cp "$PROGRAM" README.md LICENSE-* "$folder"
          for shell in bash zsh fish powershell; do
            "$PROGRAM" generate completions "$shell" >"$folder/completions/prelook.$shell"
          done
          "$PROGRAM" generate man >"$folder/prelook.1"
          "$PROGRAM" generate schema >"$folder/settings.schema.json"
          tar -czf "dist/$folder.tar.gz" "$folder"
      - name: Pack the VS Code extension
        run: editors/vscode/package "$PWD/$PROGRAM" "$PWD/dist/prelook-$GITHUB_REF_NAME-$PLATFORM.vsix" "$PLATFORM"
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist

  release:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: sha256sum prelook-* >SHA256SUMS
      - run: gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes prelook-* SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}

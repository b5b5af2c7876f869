name: CI
on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        script: [run, packaging, processors]
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - run: rustup toolchain install 1.95 --profile default && rustup default 1.95
      - if: matrix.script == 'processors'
        run: sudo apt-get update && sudo apt-get install --yes qemu-user
      - run: .ci/${{ matrix.script }}

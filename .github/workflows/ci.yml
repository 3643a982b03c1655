name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    # The emulators and Oclgrind come from the system's packages, and are known to work in these.
    container: buildpack-deps:bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/cache@v4
        with:
          path: build/ccache
          key: ccache-${{ github.sha }}
          restore-keys: ccache-
      - run: .ci/run

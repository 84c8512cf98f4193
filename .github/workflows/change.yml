name: Each change
on:
  push:
  pull_request:
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v7
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: reproducers
          path: build/fuzz-findings
          if-no-files-found: ignore

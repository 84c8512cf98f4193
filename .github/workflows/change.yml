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
      - uses: actions/checkout@v4
      - run: .ci/run
      - if: failure()
        uses: actions/upload-artifact@v4
        with:
          name: reproducers
          path: build/fuzz-findings
          if-no-files-found: ignore

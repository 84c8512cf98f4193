name: Nightly fuzzing
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  fuzz:
    strategy:
      fail-fast: false
      matrix:
        engine: [libfuzzer, afl]
        shard: [1, 2, 3, 4]
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 120
    env:
      SHARD: ${{ matrix.engine }}-${{ matrix.shard }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/cache/restore@v6
        with:
          path: build/fuzz-corpus
          key: corpus-${{ github.run_id }}
          restore-keys: corpus-
      - run: ci/fuzz --engine ${{ matrix.engine }} --seconds 3600 --jobs "$(nproc)"
      - if: always()
        uses: actions/upload-artifact@v7
        with:
          name: corpus-${{ env.SHARD }}
          path: build/fuzz-corpus
          retention-days: 2
      - if: failure()
        uses: actions/upload-artifact@v7
        with:
          name: reproducers-${{ env.SHARD }}
          path: build/fuzz-findings
          if-no-files-found: ignore
  # A change plants only a part of the judges' faults.
  faults:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v7
      - run: ci/test && ci/faults --in-judges
  # A change leaves the heavy tests out of this run.
  sanitize:
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/checkout@v7
      - run: ci/test --sanitize
  # Tomorrow every shard starts from what all of them found.
  merge:
    needs: fuzz
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    container: debian:12
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: corpus-*
          path: build/fuzz-corpus
          merge-multiple: true
      - uses: actions/cache/save@v6
        with:
          path: build/fuzz-corpus
          key: corpus-${{ github.run_id }}

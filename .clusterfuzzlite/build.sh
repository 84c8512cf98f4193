#!/bin/sh
# Builds the fuzzing targets into $OUT. Run from the repository's root, with $CC, $CXX, $CFLAGS, $CXXFLAGS and
# $LIB_FUZZING_ENGINE set.
set -eu

build=${WORK:-build}/clusterfuzzlite
# The targets run on another machine, which lacks Z3 and Zydis, so they look in lib/ beside themselves.
# shellcheck disable=SC2016 # the loader expands $ORIGIN
cmake -S . -B "$build" -G Ninja -DVECVERIFY_FUZZ_ENGINE="$LIB_FUZZING_ENGINE" \
    -DCMAKE_BUILD_RPATH='$ORIGIN/lib' -DCMAKE_EXE_LINKER_FLAGS=-Wl,--disable-new-dtags
cmake --build "$build" --target fuzz_run fuzz_prove fuzz_equiv fuzz_text fuzz_lift

mkdir -p "$OUT/lib"
ldd "$build/fuzz_prove" | awk '/libz3|libZy/ { print $3 }' | xargs cp -t "$OUT/lib"
cp "$build/fuzz_text.dict" "$build/fuzz_lift" "$OUT"
for target in fuzz_run fuzz_prove fuzz_equiv fuzz_text; do
    cp "$build/$target" "$OUT"
    printf '[libfuzzer]\nmax_len = 32768\nentropic = 0\n' >"$OUT/$target.options"
    cmake -E tar cf "$OUT/${target}_seed_corpus.zip" --format=zip \
        corpus/kernels/*.trace corpus/regressions/* corpus/pypy/loops/*.log
done

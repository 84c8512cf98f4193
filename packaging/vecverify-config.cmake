# Gives vecverify::vecverify and vecverify::check, and each again with the suffix _static, and vecverify::afl_mutator.
# Only the static libraries need Zydis's development files.
find_package(Zydis QUIET)
include("${CMAKE_CURRENT_LIST_DIR}/vecverify-targets.cmake")

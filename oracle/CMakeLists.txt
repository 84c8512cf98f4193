find_package(Zydis REQUIRED)
pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)

# Only oracle/api may see the optimizer: a judge that shared its analyses would share their bugs.
add_layer(oracle/support  USES reader)
add_layer(oracle/run      USES oracle/support LINKS m)
add_layer(oracle/inputs   USES oracle/run)
add_layer(oracle/symbolic USES oracle/support LINKS PkgConfig::Z3 m)
add_layer(oracle/prove    USES oracle/symbolic oracle/inputs)
add_layer(oracle/lifter   USES oracle/prove LINKS Zydis::Zydis)
add_layer(oracle/machine  USES oracle/lifter)
add_layer(oracle/equiv    USES oracle/prove)
add_layer(oracle/check    USES oracle/machine oracle/equiv)
add_layer(oracle/explain  USES oracle/check)
add_layer(oracle/api      USES oracle/check core/api)

target_include_directories(vv_oracle_api PUBLIC include)

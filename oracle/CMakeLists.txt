pkg_check_modules(Z3 REQUIRED IMPORTED_TARGET z3)
file(GLOB_RECURSE oracle_sources CONFIGURE_DEPENDS *.c)
add_library(vv_oracle STATIC ${oracle_sources})
# Headers are included as "oracle/NAME.h".
target_include_directories(vv_oracle PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(vv_oracle PUBLIC vv_core PkgConfig::Z3 m)

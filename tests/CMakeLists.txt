pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each test_NAME.c is one cmocka program; support/ holds what they share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(vv_test_support STATIC ${support_sources})
target_link_libraries(vv_test_support PUBLIC vv_fuzz_campaign vv_oracle_api PkgConfig::CMOCKA PkgConfig::JANSSON)
target_compile_definitions(vv_test_support PUBLIC VECVERIFY_COMMAND="$<TARGET_FILE:vecverify>"
  VECVERIFY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" VECVERIFY_BINARY_DIR="${PROJECT_BINARY_DIR}"
  $<$<BOOL:${VECVERIFY_SANITIZE}>:VECVERIFY_SANITIZE>)

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
if(VECVERIFY_SANITIZE)
  # Its plain programs cannot link sanitized libraries.
  list(FILTER test_sources EXCLUDE REGEX test_package)
endif()
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE vv_test_support)
  add_dependencies(${name} vecverify)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

# Only the C library can be made to fail at each allocation in turn.
target_link_libraries(test_api PRIVATE -Wl,--wrap=malloc)
add_dependencies(test_manual vv_vecverify)

add_executable(expression_jit ../examples/expression_jit.c)
target_link_libraries(expression_jit PRIVATE vecverify::vecverify_static)
add_test(NAME expression_jit COMMAND expression_jit)

pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each test_NAME.c is one cmocka program; support/ holds what they share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
list(FILTER support_sources EXCLUDE REGEX "/select.c$")
add_library(vv_test_support STATIC ${support_sources})
# Nothing calls it, so the linker would leave it in the archive.
add_library(vv_test_select OBJECT support/select.c)
target_link_libraries(vv_test_select PRIVATE PkgConfig::CMOCKA)
target_link_libraries(vv_test_support PUBLIC vv_fuzz_campaign vv_oracle_explain vv_oracle_api PkgConfig::CMOCKA PkgConfig::JANSSON)
target_compile_definitions(vv_test_support PUBLIC VECVERIFY_COMMAND="$<TARGET_FILE:vecverify>"
  VECVERIFY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" VECVERIFY_BINARY_DIR="${PROJECT_BINARY_DIR}"
  $<$<BOOL:${VECVERIFY_SANITIZE}>:VECVERIFY_SANITIZE>)

# Makes each test of a program a test of ctest's, named PROGRAM.TEST.
function(add_each_test program source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  file(READ ${source} text)
  string(REGEX MATCHALL "CMUnitTest [a-z_]+\\[\\] = {[^}]*" tables "${text}")
  string(REGEX MATCHALL "\\([ \n]*[a-z0-9_]+" entries "${tables}")
  if(NOT entries)
    message(FATAL_ERROR "${source} has no table of tests")
  endif()
  foreach(entry ${entries})
    string(REGEX REPLACE ".*[( \n]" "" test "${entry}")
    add_test(NAME ${program}.${test} COMMAND ${program} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${program}.${test} PROPERTIES ENVIRONMENT VECVERIFY_TEST=${test}
      SKIP_REGULAR_EXPRESSION "\\[  SKIPPED \\]" FAIL_REGULAR_EXPRESSION " 0 test\\(s\\) run")
  endforeach()
endfunction()

file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
if(VECVERIFY_SANITIZE)
  # Its plain programs cannot link sanitized libraries.
  list(FILTER test_sources EXCLUDE REGEX test_package)
endif()
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE vv_test_select vv_test_support)
  add_dependencies(${name} vecverify)
  if(name STREQUAL test_package)
    # Its tests share one package, which is slow to build. None of them skips.
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(${name} PROPERTIES COST 100) # so it starts first
  else()
    add_each_test(${name} ${source})
  endif()
endforeach()

file(STRINGS heavy.txt heavy REGEX "^test_")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS heavy.txt)
set_tests_properties(${heavy} PROPERTIES LABELS heavy)

# Only the C library can be made to fail at each allocation in turn.
target_link_libraries(test_api PRIVATE -Wl,--wrap=malloc)
# SIMDe passes wide vectors by value, narrows its masks in macros, and lets signed lanes wrap.
target_compile_options(test_simde PRIVATE -O1 -fwrapv -fno-sanitize=all -Wno-psabi -Wno-conversion)
add_dependencies(test_manual vv_vecverify)
target_link_libraries(test_hunt PRIVATE vv_hunt)

add_executable(expression_jit ../examples/expression_jit.c)
target_link_libraries(expression_jit PRIVATE vecverify::vecverify_static)
add_test(NAME expression_jit COMMAND expression_jit)

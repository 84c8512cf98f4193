pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Each test_NAME.c is one cmocka program; support/ holds what they share.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
file(GLOB test_sources CONFIGURE_DEPENDS test_*.c)
foreach(source ${test_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source} ${support_sources})
  target_link_libraries(${name} PRIVATE vv_oracle PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
endforeach()

# The public libraries, and everything that is installed.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Programs linked against any release keep working with every later one, so this does not follow the version.
set(soname_version 0.1)

# Makes vecverify::NAME (shared) and vecverify::NAME_static from a layer and all that it uses. Their objects are
# first linked into one object in which only the API is global, so that even the static library hides the rest.
function(add_public_library name)
  cmake_parse_arguments(arg "" "FILE;HEADER;LAYER" "EXPORTS;LINKS" ${ARGN})
  set(joined ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  get_target_property(layers ${arg_LAYER} VISIBLE_LAYERS)
  foreach(layer ${layers})
    string(MAKE_C_IDENTIFIER vv_${layer} part)
    list(APPEND parts ${part})
    list(APPEND objects $<TARGET_OBJECTS:${part}>)
  endforeach()
  # Under a newer clang's ASan, a program needs one copy of this flag, or it registers all its globals twice.
  list(APPEND arg_EXPORTS ___asan_globals_registered)
  list(TRANSFORM arg_EXPORTS PREPEND --keep-global-symbol=)
  add_custom_command(OUTPUT ${joined}
    COMMAND ${CMAKE_LINKER} -r -o ${joined} ${objects}
    COMMAND ${CMAKE_OBJCOPY} --wildcard ${arg_EXPORTS} ${joined}
    DEPENDS ${parts} COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(vv_${name}_joined DEPENDS ${joined})
  # A copy, so that a project that embeds this one sees no internal header.
  get_filename_component(header ${arg_HEADER} NAME)
  configure_file(${arg_HEADER} include/${header} COPYONLY)

  add_library(vv_${name} SHARED ${joined})
  add_library(vv_${name}_static STATIC ${joined})
  foreach(variant ${name} ${name}_static)
    add_library(vecverify::${variant} ALIAS vv_${variant})
    add_dependencies(vv_${variant} vv_${name}_joined)
    set_target_properties(vv_${variant} PROPERTIES OUTPUT_NAME ${arg_FILE} EXPORT_NAME ${variant} LINKER_LANGUAGE C
      VERSION ${PROJECT_VERSION} SOVERSION ${soname_version} INSTALL_RPATH $ORIGIN)
    target_include_directories(vv_${variant} INTERFACE
      $<BUILD_INTERFACE:${CMAKE_CURRENT_BINARY_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
    target_link_libraries(vv_${variant} PRIVATE Zydis::Zydis m ${arg_LINKS})
  endforeach()
  if(PROJECT_IS_TOP_LEVEL)
    configure_file(${arg_FILE}.pc.in ${arg_FILE}.pc @ONLY)
    install(TARGETS vv_${name} vv_${name}_static EXPORT vecverify)
    install(FILES ${arg_HEADER} TYPE INCLUDE)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${arg_FILE}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
  endif()
endfunction()

# The .pc files find the headers from their own place, so the installed tree can be moved.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})

find_package(Zydis REQUIRED)
add_public_library(vecverify FILE vecverify HEADER ${PROJECT_SOURCE_DIR}/core/include/vecverify.h
  LAYER vv_core_api EXPORTS vecverify_*)
if(VECVERIFY_CHECKER)
  add_public_library(check FILE vecverify_check HEADER ${PROJECT_SOURCE_DIR}/oracle/include/vecverify_check.h
    LAYER vv_fuzz_api EXPORTS vecverify_check* vecverify_report_* vecverify_equiv vecverify_fuzz* LINKS ${Z3_LDFLAGS})
  target_link_libraries(vv_check INTERFACE vv_vecverify)
  target_link_libraries(vv_check_static INTERFACE vv_vecverify_static)
endif()
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/vecverify)
write_basic_package_version_file(vecverify-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT vecverify NAMESPACE vecverify:: FILE vecverify-targets.cmake DESTINATION ${config_dir})
install(FILES vecverify-config.cmake ${CMAKE_CURRENT_BINARY_DIR}/vecverify-config-version.cmake
  DESTINATION ${config_dir})
install(DIRECTORY ../docs ../examples TYPE DOC)
install(FILES ../README.md ../LICENSE TYPE DOC)
install(FILES ../corpus/pypy/loops/add_f64_for.log DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)

if(VECVERIFY_CHECKER)
  install(TARGETS vecverify)
  install(TARGETS vv_afl_mutator EXPORT vecverify DESTINATION ${CMAKE_INSTALL_LIBDIR}/vecverify)
  # The program writes its own man page and completion, from its table of commands.
  set(made ${CMAKE_CURRENT_BINARY_DIR})
  install(CODE "
    execute_process(COMMAND \"$<TARGET_FILE:vecverify>\" --man-page OUTPUT_FILE \"${made}/vecverify.1\"
      COMMAND_ERROR_IS_FATAL ANY)
    execute_process(COMMAND \"$<TARGET_FILE:vecverify>\" --bash-completion OUTPUT_FILE \"${made}/vecverify.bash\"
      COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${made}/vecverify.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${made}/vecverify.bash RENAME vecverify
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "vecverify <maintainers@vecverify.invalid>")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "vectorizer for JIT traces that proves its results")
set(CPACK_PACKAGE_DESCRIPTION "Turns the loops of a tracing JIT, such as those in a PyPy log, into SSE4.1, AVX2
or AVX-512 code, and proves each result with Z3. Has the command, the libraries and
their headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/debian/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_SOURCE_DIR}/debian/prepare.cmake)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "graphviz, libzydis-dev, libz3-dev")
include(CPack)

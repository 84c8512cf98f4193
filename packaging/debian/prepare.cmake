# CPack runs this on the staged files, to add what Debian's policy asks of a package and a plain install does not need.
set(share ${CPACK_TEMPORARY_DIRECTORY}${CPACK_PACKAGING_INSTALL_PREFIX}/share)
set(doc ${share}/doc/vecverify)
configure_file(${doc}/LICENSE ${doc}/copyright COPYONLY)
configure_file(${CMAKE_CURRENT_LIST_DIR}/changelog ${doc}/changelog COPYONLY NO_SOURCE_PERMISSIONS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/lintian-overrides ${share}/lintian/overrides/vecverify
  COPYONLY NO_SOURCE_PERMISSIONS)
file(GLOB man_pages ${share}/man/man1/*.1)
execute_process(COMMAND gzip -9n ${doc}/changelog ${man_pages} COMMAND_ERROR_IS_FATAL ANY)

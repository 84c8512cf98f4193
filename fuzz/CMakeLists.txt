file(GLOB fuzz_sources CONFIGURE_DEPENDS *.c generate/*.c)
add_library(vv_fuzz STATIC ${fuzz_sources})
target_link_libraries(vv_fuzz PUBLIC vv_oracle)

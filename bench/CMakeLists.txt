add_library(vv_timing STATIC timing.c)
target_link_libraries(vv_timing PUBLIC vv_oracle)

# peers.c is left to bench/run, which builds it with each rival compiler.
add_executable(race EXCLUDE_FROM_ALL race.c chart.c)
target_link_libraries(race PRIVATE vv_timing ${CMAKE_DL_LIBS})

# peers.c is left to bench/run, which builds it with each rival compiler.
add_executable(race EXCLUDE_FROM_ALL race.c chart.c)
target_link_libraries(race PRIVATE vv_oracle_api ${CMAKE_DL_LIBS})

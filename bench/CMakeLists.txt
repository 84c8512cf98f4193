# peers/ is left to bench/run, which builds it with each rival compiler.
add_library(bench_support STATIC EXCLUDE_FROM_ALL chart.c entrant.c summary.c workload.c)
target_link_libraries(bench_support PUBLIC vv_oracle_api ${CMAKE_DL_LIBS})

foreach(program race hostile generated)
  add_executable(${program} EXCLUDE_FROM_ALL ${program}.c)
  target_link_libraries(${program} PRIVATE bench_support)
endforeach()
target_link_libraries(generated PRIVATE vv_fuzz_generate)

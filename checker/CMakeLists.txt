# The checker library's public calls. packaging/ joins them with the judges.
add_library(vv_checker STATIC checker.c)
target_include_directories(vv_checker PUBLIC .)
target_link_libraries(vv_checker PUBLIC vv_oracle)

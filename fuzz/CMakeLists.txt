# These know no optimizer. The command and the targets give them ours, or a foreign one.
add_layer(fuzz/generate  USES oracle/check)
add_layer(fuzz/soundness USES fuzz/generate)
add_layer(fuzz/reduce    USES fuzz/generate)
add_layer(fuzz/campaign  USES fuzz/reduce)
# The top of libvecverify_check.
add_layer(fuzz/api       USES fuzz/reduce oracle/api)
# The command and the tests link this for all the fuzzers.
target_link_libraries(vv_fuzz_campaign INTERFACE vv_fuzz_soundness)

# AFL++ loads this into afl-fuzz itself, so it comes from a plain build.
add_library(vv_afl_mutator MODULE targets/mutator.c)
target_link_libraries(vv_afl_mutator PRIVATE vv_fuzz_generate -Wl,--exclude-libs,ALL)
set_target_properties(vv_afl_mutator PROPERTIES PREFIX "" OUTPUT_NAME afl_mutator EXPORT_NAME afl_mutator)

# test_engines links the example with each engine.
add_library(fuzz_example OBJECT ../examples/fuzz_optimizer.c)
target_link_libraries(fuzz_example PRIVATE vv_fuzz_api)

set(VECVERIFY_FUZZ_ENGINE "" CACHE STRING "Links the fuzzing targets: -fsanitize=fuzzer, or an engine's library")
foreach(name run prove equiv text lift)
  if(NOT VECVERIFY_FUZZ_ENGINE)
    # Without an engine they are only compiled, which keeps them in step with the rest.
    add_library(fuzz_${name} OBJECT targets/${name}.c)
    target_link_libraries(fuzz_${name} PRIVATE vv_fuzz_reduce vv_fuzz_soundness vv_oracle_api)
    continue()
  endif()
  add_executable(fuzz_${name} targets/${name}.c $<$<NOT:$<IN_LIST:${name},text$<SEMICOLON>lift>>:targets/mutator.c>)
  target_link_libraries(fuzz_${name} PRIVATE vv_fuzz_reduce vv_fuzz_soundness vv_oracle_api ${VECVERIFY_FUZZ_ENGINE})
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
endforeach()

if(VECVERIFY_FUZZ_ENGINE)
  # The engines are written in C++.
  enable_language(CXX)
  set_target_properties(fuzz_run fuzz_prove fuzz_equiv fuzz_text fuzz_lift PROPERTIES LINKER_LANGUAGE CXX)

  # Instrumenting the generator and the interpreter would take most of the engines' time, and steer them nowhere
  # useful. The sanitized tests cover those.
  set(ignored ${CMAKE_CURRENT_SOURCE_DIR}/targets/unguided.txt)
  get_target_property(layers vv_fuzz_reduce VISIBLE_LAYERS)
  list(APPEND layers fuzz/soundness)
  list(FILTER layers INCLUDE REGEX "^(fuzz|oracle)/")
  foreach(layer ${layers})
    string(MAKE_C_IDENTIFIER vv_${layer} library)
    target_compile_options(${library} PRIVATE -fsanitize-ignorelist=${ignored})
    if(CMAKE_C_FLAGS MATCHES "fuzzer-no-link")
      target_compile_options(${library} PRIVATE -fsanitize-coverage-ignorelist=${ignored})
    endif()
  endforeach()

  file(READ targets/text.dict words)
  file(READ ${PROJECT_SOURCE_DIR}/core/ir/ops.h table)
  string(REGEX MATCHALL "\"[a-z]+_[a-z_]+\"" names "${table}")
  list(JOIN names "\n" names)
  file(WRITE ${PROJECT_BINARY_DIR}/fuzz_text.dict "${words}${names}\n")
endif()

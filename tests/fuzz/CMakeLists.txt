# Each fuzz_NAME.c is a program: a fuzzer under PULLARM_FUZZ, and otherwise a test that replays its
# corpus.

add_library(fuzzing OBJECT fuzzing.c)
target_link_libraries(fuzzing PUBLIC test-support)
if(PULLARM_FUZZ)
  target_link_options(fuzzing INTERFACE -fsanitize=fuzzer)
else()
  target_sources(fuzzing PRIVATE replay.c)
endif()

file(GLOB targets CONFIGURE_DEPENDS fuzz_*.c)
foreach(source IN LISTS targets)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE fuzzing)
  add_dependencies(c-tests ${name})
  string(REPLACE fuzz_ corpus/ folder ${name})
  file(GLOB inputs CONFIGURE_DEPENDS ${folder}/*)
  add_test(NAME ${name} COMMAND ${name} ${inputs})
endforeach()

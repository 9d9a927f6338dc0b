# Each test_*.c is a program. Those in core/ need libpullarm-core alone, and also run on NEON.

find_package(PkgConfig REQUIRED)
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test-support STATIC ${support})
target_include_directories(test-support PUBLIC .)
target_compile_definitions(test-support PRIVATE PA_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(test-support PUBLIC pullarm-internal PkgConfig::CMOCKA)

file(GLOB tests CONFIGURE_DEPENDS core/test_*.c)
if(NOT PULLARM_CORE_ONLY)
  file(GLOB outer_tests CONFIGURE_DEPENDS outer/test_*.c)
  list(APPEND tests ${outer_tests})
endif()

foreach(source IN LISTS tests)
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test-support)
  # A program that calls require_instruction_set() runs once for each.
  file(STRINGS ${source} per_isa REGEX "require_instruction_set")
  if(per_isa)
    foreach(isa IN LISTS instruction_sets)
      add_test(NAME ${name}/${isa} COMMAND ${name})
      set_tests_properties(${name}/${isa} PROPERTIES
                           ENVIRONMENT PULLARM_KERNELS=${isa} SKIP_RETURN_CODE 77)
    endforeach()
  else()
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES ENVIRONMENT PULLARM_OFFLINE=1)
  endif()
endforeach()

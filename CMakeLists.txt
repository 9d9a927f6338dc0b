cmake_minimum_required(VERSION 3.20)

file(STRINGS include/pullarm/base.h version REGEX "define PULLARM_VERSION")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(pullarm VERSION ${version} LANGUAGES C
        DESCRIPTION "Find out how well something explores")

option(PULLARM_CORE_ONLY "Build libpullarm-core alone, which needs only utf8proc" OFF)
option(PULLARM_TESTS "Build the tests, examples and benchmarks" OFF)
option(PULLARM_WERROR "Treat warnings as errors" OFF)
option(PULLARM_FUZZ "Link the fuzz targets to libFuzzer, which needs clang" OFF)
set(PULLARM_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

include(GNUInstallDirs)
include(cmake/Flags.cmake)
include(cmake/Libraries.cmake)

if(NOT PULLARM_CORE_ONLY)
  file(GLOB cli_sources CONFIGURE_DEPENDS cli/*.c)
  add_executable(pullarm-cli ${cli_sources})
  target_link_libraries(pullarm-cli PRIVATE pullarm-static)
  set_target_properties(pullarm-cli PROPERTIES OUTPUT_NAME pullarm)
endif()

include(cmake/Install.cmake)

if(SKBUILD OR (PULLARM_TESTS AND NOT (PULLARM_CORE_ONLY OR PULLARM_SANITIZE OR CMAKE_CROSSCOMPILING)))
  include(cmake/Python.cmake)
endif()

if(PULLARM_TESTS)
  enable_testing()
  add_subdirectory(tests/c)
endif()

if(PULLARM_TESTS AND NOT PULLARM_CORE_ONLY)
  add_subdirectory(tests/fuzz)
  file(GLOB programs CONFIGURE_DEPENDS examples/*.c bench/*.c)
  foreach(source IN LISTS programs)
    cmake_path(RELATIVE_PATH source OUTPUT_VARIABLE name)
    string(REGEX REPLACE "(.*)/(.*)\\.c" "\\1-\\2" name ${name})
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE pullarm-internal)
  endforeach()
endif()

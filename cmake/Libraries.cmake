# libpullarm-core and libpullarm, each shared and static. libpullarm holds the core too, so a
# program links one or the other.

set(core_folders base table models bandit flow)
set(outer_folders io formats datasets offline llm experiment calvera report jobs)
set(core_modules libutf8proc)
set(outer_modules libarchive zlib libcurl nettle yaml-0.1 libjpeg)
if(APPLE) # elsewhere iconv is in libc
  set(iconv_library -liconv)
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig QUIET)

# Defines PkgConfig::${name}, or stops with the line that installs what is missing.
function(find_modules name)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(${name} IMPORTED_TARGET ${ARGN})
  endif()
  if(NOT ${name}_FOUND)
    execute_process(COMMAND sh ${PROJECT_SOURCE_DIR}/scripts/packages.sh --print build
                    OUTPUT_VARIABLE line)
    message(FATAL_ERROR "pullarm needs system libraries that are missing. Install them with:\n"
                        "  ${line}")
  endif()
endfunction()

function(add_objects name)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE include src)
endfunction()

function(glob_folders variable)
  list(TRANSFORM ARGN REPLACE ".+" "src/\\0/*.c")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${ARGN})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

find_modules(PULLARM_CORE ${core_modules})
glob_folders(core_sources ${core_folders})
add_objects(core-objects ${core_sources} src/kernels/dispatch.c src/kernels/vector.c)
target_link_libraries(core-objects PRIVATE PkgConfig::PULLARM_CORE)
set(core_objects $<TARGET_OBJECTS:core-objects>)
set(core_links m Threads::Threads PkgConfig::PULLARM_CORE)

set(instruction_sets scalar)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  list(APPEND instruction_sets avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  list(APPEND instruction_sets neon)
endif()
set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mavx512dq -mavx512bw -mavx512vl -mfma)

glob_folders(kernel_sources kernels/isa)
foreach(isa IN LISTS instruction_sets)
  string(TOUPPER ${isa} upper)
  add_objects(kernels-${isa} ${kernel_sources})
  target_compile_options(kernels-${isa} PRIVATE ${${isa}_flags} -DPA_BUILD_${upper})
  list(APPEND core_objects $<TARGET_OBJECTS:kernels-${isa}>)
endforeach()

function(add_libraries name objects links)
  add_library(${name} SHARED ${objects})
  target_link_libraries(${name} PRIVATE ${links})
  set_target_properties(${name} PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

  # The archive holds one pre-linked object, in which the hidden names can be made local.
  set(merged ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  if(NOT APPLE)
    set(localize COMMAND ${CMAKE_OBJCOPY} --localize-hidden ${merged})
  endif()
  add_custom_command(OUTPUT ${merged} DEPENDS ${objects} ${name} COMMAND_EXPAND_LISTS
                     COMMAND ${CMAKE_LINKER} -r -o ${merged} ${objects} ${localize})
  add_library(${name}-static STATIC ${merged})
  target_link_libraries(${name}-static INTERFACE ${links})
  set_target_properties(${name}-static PROPERTIES OUTPUT_NAME ${name} LINKER_LANGUAGE C)

  foreach(target ${name} ${name}-static)
    target_include_directories(${target} INTERFACE
      $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
      $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  endforeach()
endfunction()

add_libraries(pullarm-core "${core_objects}" "${core_links}")
set(libraries pullarm-core)
set(all_objects ${core_objects})
set(all_links ${core_links})

if(NOT PULLARM_CORE_ONLY)
  find_modules(PULLARM_OUTER ${outer_modules})
  glob_folders(outer_sources ${outer_folders})
  add_objects(outer-objects ${outer_sources})
  target_link_libraries(outer-objects PRIVATE PkgConfig::PULLARM_CORE PkgConfig::PULLARM_OUTER)
  list(APPEND all_objects $<TARGET_OBJECTS:outer-objects>)
  list(APPEND all_links PkgConfig::PULLARM_OUTER ${iconv_library})
  add_libraries(pullarm "${all_objects}" "${all_links}")
  list(APPEND libraries pullarm)
endif()

# Everything, with the internal names still visible: for the tests and the Python extension.
add_library(pullarm-internal STATIC EXCLUDE_FROM_ALL ${all_objects})
target_include_directories(pullarm-internal PUBLIC include src)
target_link_libraries(pullarm-internal PUBLIC ${all_links})

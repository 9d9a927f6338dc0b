if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_XOPEN_SOURCE=700 _DEFAULT_SOURCE _DARWIN_C_SOURCE)
# Fusing is left to the kernels, so that results do not shift with the optimiser's mood.
add_compile_options(-ffp-contract=off -fno-math-errno
                    -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Wno-sign-conversion -Wvla
                    -Wstrict-prototypes -Wmissing-prototypes -Wformat-security)
if(PULLARM_TESTS)
  add_compile_definitions(PA_TESTED)
endif()
if(PULLARM_WERROR)
  add_compile_options(-Werror)
endif()
if(PULLARM_SANITIZE)
  add_compile_options(-fsanitize=${PULLARM_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -g1 $<$<CONFIG:Release>:-O1>)
  add_compile_definitions(PA_SANITIZED)
  add_link_options(-fsanitize=${PULLARM_SANITIZE})
endif()
if(PULLARM_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

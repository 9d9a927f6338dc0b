# `_pullarm`, the extension under the Python package. A wheel needs it. A test build makes it too,
# in its folder python/, when the Python that it finds has cffi.

if(SKBUILD)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
else()
  if(NOT Python_EXECUTABLE)
    find_program(Python_EXECUTABLE python3 HINTS ${PROJECT_SOURCE_DIR}/.venv/bin)
  endif()
  find_package(Python 3.10 QUIET COMPONENTS Interpreter Development.Module)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import cffi" RESULT_VARIABLE no_cffi ERROR_QUIET)
  if(NOT Python_FOUND OR no_cffi)
    message(STATUS "No Python extension: ${Python_EXECUTABLE} lacks cffi or its C headers")
    unset(Python_EXECUTABLE CACHE)
    return()
  endif()
endif()

set(generator ${PROJECT_SOURCE_DIR}/python/generate_binding.py)
set(binding ${PROJECT_BINARY_DIR}/binding.c)
file(GLOB public_headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/pullarm/*.h)
add_custom_command(OUTPUT ${binding} DEPENDS ${generator} ${public_headers}
                   COMMAND Python::Interpreter ${generator} ${PROJECT_SOURCE_DIR}/include ${binding})

# The command is in it too, for pip to install.
list(FILTER cli_sources EXCLUDE REGEX /main.c$)
add_library(pullarm-python MODULE ${binding} ${cli_sources})
target_link_libraries(pullarm-python PRIVATE pullarm-internal Python::Module)
set_source_files_properties(${binding} PROPERTIES COMPILE_OPTIONS "-w;-O1") # it only forwards calls
# cffi keeps to the stable ABI, so one wheel serves every Python from 3.10 on.
set_target_properties(pullarm-python PROPERTIES
                      PREFIX "" OUTPUT_NAME _pullarm SUFFIX .abi3.so EXPORT_COMPILE_COMMANDS OFF
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/python)

if(SKBUILD)
  install(TARGETS pullarm-python DESTINATION . COMPONENT python)
endif()

# Defines parka_arrow and parka_json. By default both come from the Python environment, so that
# `pip install` needs only a compiler.
option(PARKA_SYSTEM_ARROW "Use an installed Arrow C++ instead of the one in pyarrow" OFF)

find_package(Threads REQUIRED)
find_package(Python 3.10 COMPONENTS Interpreter OPTIONAL_COMPONENTS Development.Module)

# Sets `result` to the folder of a Python package, or to nothing.
function(parka_python_package name result)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import ${name}; print(list(${name}.__path__)[0], end='')"
    OUTPUT_VARIABLE folder ERROR_QUIET)
  set(${result} "${folder}" PARENT_SCOPE)
endfunction()

add_library(parka_arrow INTERFACE)
if(PARKA_SYSTEM_ARROW)
  find_package(Arrow REQUIRED)
  find_package(ArrowCompute REQUIRED)
  find_package(Parquet REQUIRED)
  target_link_libraries(parka_arrow INTERFACE
    Arrow::arrow_shared ArrowCompute::arrow_compute_shared Parquet::parquet_shared)
  # Conda puts GNU's iconv.h beside Arrow's headers, where it hides the C library's.
  find_library(PARKA_ICONV_LIBRARY iconv)
  if(PARKA_ICONV_LIBRARY)
    target_link_libraries(parka_arrow INTERFACE ${PARKA_ICONV_LIBRARY})
  endif()
else()
  parka_python_package(pyarrow PARKA_PYARROW_DIR)
  if(NOT PARKA_PYARROW_DIR)
    message(FATAL_ERROR "Install pyarrow 27 for ${Python_EXECUTABLE}, or set PARKA_SYSTEM_ARROW=ON")
  endif()
  target_include_directories(parka_arrow SYSTEM INTERFACE "${PARKA_PYARROW_DIR}/include")
  foreach(name arrow parquet arrow_compute)
    file(GLOB library "${PARKA_PYARROW_DIR}/lib${name}.so.[0-9][0-9][0-9][0-9]")
    target_link_libraries(parka_arrow INTERFACE ${library})
  endforeach()
endif()

# Only libcurl's headers: the library itself is loaded when a table on S3 or WebHDFS is opened.
option(PARKA_CURL "Support S3 and WebHDFS, if libcurl's headers are found" ON)
find_path(PARKA_CURL_INCLUDE_DIR curl/curl.h)

add_library(parka_json INTERFACE)
parka_python_package(nlohmann_json PARKA_JSON_DIR)
if(PARKA_JSON_DIR)
  target_include_directories(parka_json SYSTEM INTERFACE "${PARKA_JSON_DIR}/include")
else()
  find_package(nlohmann_json 3.11 REQUIRED)
  target_link_libraries(parka_json INTERFACE nlohmann_json::nlohmann_json)
endif()

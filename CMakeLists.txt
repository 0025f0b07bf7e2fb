cmake_minimum_required(VERSION 3.22)
project(parka VERSION 0.6.1 LANGUAGES CXX)

option(PARKA_BUILD_TESTS "Build the C++ tests (needs GoogleTest)" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG")

include(cmake/Dependencies.cmake)
include(cmake/MergedSources.cmake)

add_library(parka_options INTERFACE)
target_include_directories(parka_options INTERFACE include src)
target_link_libraries(parka_options INTERFACE parka_arrow parka_json Threads::Threads ${CMAKE_DL_LIBS})
target_compile_options(parka_options INTERFACE
  -Wall -Wextra -Wno-missing-field-initializers -fno-semantic-interposition)

# Tests sit beside the code they test, as *_test.cc.
file(GLOB_RECURSE engine_sources CONFIGURE_DEPENDS src/*.cc)
list(FILTER engine_sources EXCLUDE REGEX "(_test\\.cc|/src/(cli|testing)/[^/]*)$")
add_library(parka_engine OBJECT ${engine_sources})
target_link_libraries(parka_engine PRIVATE parka_options)
target_precompile_headers(parka_engine PRIVATE src/base/precompiled.h)
parka_merge_sources(parka_engine)
set_source_files_properties(src/api/version.cc PROPERTIES
  COMPILE_DEFINITIONS PARKA_VERSION="${PROJECT_VERSION}" SKIP_PRECOMPILE_HEADERS ON)
# At -O2, GCC vectorizes no loop whose length it does not know.
set(vectorized_sources flat_decoder integer_packing packed_integers page_values)
list(TRANSFORM vectorized_sources REPLACE "(.+)" "src/format/parquet/\\1.cc")
set_source_files_properties(${vectorized_sources} PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic>")
if(PARKA_CURL AND PARKA_CURL_INCLUDE_DIR)
  set_source_files_properties(src/storage/remote/curl_client.cc PROPERTIES
    COMPILE_DEFINITIONS PARKA_HAS_CURL COMPILE_OPTIONS "-idirafter;${PARKA_CURL_INCLUDE_DIR}"
    SKIP_PRECOMPILE_HEADERS ON)
elseif(PARKA_CURL)
  message(WARNING "No S3 or WebHDFS: install libcurl4-openssl-dev or libcurl-devel for them")
endif()

if(PARKA_BUILD_TESTS)
  find_package(GTest REQUIRED)
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS src/*_test.cc src/testing/*.cc)
  add_executable(parka_tests ${test_sources})
  target_link_libraries(parka_tests PRIVATE parka_engine parka_options GTest::gtest_main)
  target_precompile_headers(parka_tests PRIVATE src/base/precompiled.h <gtest/gtest.h>)
  target_compile_options(parka_tests PRIVATE -O0)
  parka_merge_sources(parka_tests)
  enable_testing()
  add_test(NAME parka_tests COMMAND parka_tests)

  include(cmake/Torture.cmake)

  add_executable(parka_probe bench/indexes/probe.cc)
  target_link_libraries(parka_probe PRIVATE parka parka_options)
  add_executable(parka_bare_consumer bench/streams/bare_consumer.cc)
  target_link_libraries(parka_bare_consumer PRIVATE parka parka_options)
endif()

include(cmake/Surfaces.cmake)
include(cmake/Sanitizers.cmake)

# The shared library, the command line and the Python module, and how they are installed.
option(PARKA_PYTHON "Build the Python module, and install everything inside its package" OFF)

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

add_library(parka SHARED $<TARGET_OBJECTS:parka_engine>)
add_library(parka::parka ALIAS parka)
target_link_libraries(parka PRIVATE parka_options)
target_compile_features(parka PUBLIC cxx_std_20)
target_include_directories(parka INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# Binding the library's calls to itself at link time shortens every start.
target_link_options(parka PRIVATE LINKER:-Bsymbolic-functions LINKER:--no-undefined)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cc)
add_executable(parka_cli ${cli_sources})
set_target_properties(parka_cli PROPERTIES OUTPUT_NAME parka)
target_link_libraries(parka_cli PRIVATE parka parka_options)
parka_merge_sources(parka_cli)

if(PARKA_PYTHON)
  include(${CMAKE_CURRENT_LIST_DIR}/PythonPackage.cmake)
else()
  set(parka_bin_dir ${CMAKE_INSTALL_BINDIR})
  set(parka_lib_dir ${CMAKE_INSTALL_LIBDIR})
  set(parka_include_dir ${CMAKE_INSTALL_INCLUDEDIR})
  if(PARKA_SYSTEM_ARROW)
    get_target_property(parka_arrow_include_dir Arrow::arrow_shared INTERFACE_INCLUDE_DIRECTORIES)
  else()
    set(parka_arrow_include_dir ${PARKA_PYARROW_DIR}/include)
  endif()
  file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(parka_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib}")
  set_target_properties(parka parka_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  set_target_properties(parka PROPERTIES
    VERSION ${PROJECT_VERSION} SOVERSION 0.1)  # Later releases only add to that interface.
endif()

set(parka_cmake_dir ${parka_lib_dir}/cmake/parka)
install(TARGETS parka EXPORT parka
  LIBRARY DESTINATION ${parka_lib_dir} INCLUDES DESTINATION ${parka_include_dir})
install(TARGETS parka_cli DESTINATION ${parka_bin_dir})
install(DIRECTORY include/parka DESTINATION ${parka_include_dir})
install(EXPORT parka NAMESPACE parka:: FILE parkaTargets.cmake DESTINATION ${parka_cmake_dir})

configure_file(cmake/parkaConfig.cmake.in package/parkaConfig.cmake @ONLY)
write_basic_package_version_file(package/parkaConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION ${parka_cmake_dir})

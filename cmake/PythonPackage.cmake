# The wheel's layout. The install prefix is site-packages, where parka/ sits beside pyarrow/, and
# every path between the two is relative, so the wheel works in any environment.
if(PARKA_SYSTEM_ARROW)
  message(FATAL_ERROR "The Python package links pyarrow's Arrow; turn PARKA_SYSTEM_ARROW off")
endif()
if(NOT TARGET Python::Module)
  message(FATAL_ERROR "Python's headers are missing; on Debian and Ubuntu, install python3-dev")
endif()

parka_python_package(nanobind nanobind_ROOT)
find_package(nanobind CONFIG REQUIRED)
file(GLOB module_sources CONFIGURE_DEPENDS python/native/*.cc)
nanobind_add_module(parka_python NB_DOMAIN parka NB_SUPPRESS_WARNINGS ${module_sources})
set_target_properties(parka_python PROPERTIES OUTPUT_NAME _native INSTALL_RPATH "$ORIGIN/lib")
target_link_libraries(parka_python PRIVATE parka)
target_include_directories(parka_python SYSTEM PRIVATE ${PARKA_PYARROW_DIR}/include)
target_compile_options(parka_python PRIVATE -Wall -Wextra -Wno-missing-field-initializers)
install(TARGETS parka_python LIBRARY DESTINATION parka)

set(parka_bin_dir bin)
if(SKBUILD_SCRIPTS_DIR)
  set(parka_bin_dir ${SKBUILD_SCRIPTS_DIR})
endif()
set(parka_lib_dir parka/lib)
set(parka_include_dir parka/include)
set(parka_arrow_include_dir "\${CMAKE_CURRENT_LIST_DIR}/../../../../pyarrow/include")
set_target_properties(parka PROPERTIES INSTALL_RPATH "$ORIGIN/../../pyarrow")

# Where packages are, seen from bin/: environments and --user, Fedora, and Debian's /usr/local.
set(python python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR})
foreach(packages lib/${python}/site-packages lib64/${python}/site-packages
                 lib/${python}/dist-packages)
  set_property(TARGET parka_cli APPEND PROPERTY INSTALL_RPATH
    "$ORIGIN/../${packages}/parka/lib" "$ORIGIN/../${packages}/pyarrow")
endforeach()

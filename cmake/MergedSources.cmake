# Most of the time of a compiler or a linter goes into the headers that all files share, so the
# files of a folder are compiled in runs. scripts/unique_names.py keeps their private names apart.
option(PARKA_MERGE_SOURCES "Compile the files of a folder together, which is quicker from cold" ON)

function(parka_merge_sources target)
  if(NOT PARKA_MERGE_SOURCES)
    return()
  endif()
  set(run_length 16)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
    string(MAKE_C_IDENTIFIER ${folder} folder)
    list(APPEND in_${folder} ${source})
    list(LENGTH in_${folder} count)
    math(EXPR run "(${count} - 1) / ${run_length}")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${run})
  endforeach()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  # GCC takes each merged file for a header.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endfunction()

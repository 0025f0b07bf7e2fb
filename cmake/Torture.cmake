# The fault matrix and the stress test, which tests/test_torture.py runs.
foreach(part common faults stress)
  file(GLOB ${part}_sources CONFIGURE_DEPENDS tests/torture/${part}/*.cc)
endforeach()

add_library(parka_torture OBJECT ${common_sources})
target_link_libraries(parka_torture PUBLIC parka_options)
target_include_directories(parka_torture PUBLIC tests/torture)
target_compile_options(parka_torture PUBLIC -O1)
parka_merge_sources(parka_torture)

foreach(program faults stress)
  add_executable(parka_${program} ${${program}_sources})
  target_link_libraries(parka_${program} PRIVATE parka_torture parka_engine)
  parka_merge_sources(parka_${program})
endforeach()

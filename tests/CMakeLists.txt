# Each test_*.c is a GLib test program over the core, and each test_*.py drives the built program.
# PLEACH_RELEASE is the program without sanitizers, for valgrind and for limits on memory.
set(PLEACH_RELEASE_BUILD "${PROJECT_BINARY_DIR}" CACHE PATH "A build folder without sanitizers")
find_package(Python3 COMPONENTS Interpreter)
file(GLOB c_tests CONFIGURE_DEPENDS test_*.c)
file(GLOB python_tests CONFIGURE_DEPENDS test_*.py)

foreach(source IN LISTS c_tests)
  cmake_path(GET source STEM name)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE core)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# isl allocates so often that the defaults of these two would double the time.
set(asan_options "quarantine_size_mb=4:malloc_context_size=8")
foreach(source IN LISTS python_tests)
  cmake_path(GET source STEM name)
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${name}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_property(TEST ${name} PROPERTY ENVIRONMENT "PLEACH=$<TARGET_FILE:pleach>"
               "PLEACH_RELEASE=${PLEACH_RELEASE_BUILD}/pleach" "ASAN_OPTIONS=${asan_options}")
endforeach()

# For bench_speed.py: plain isl, as a shared library.
find_library(ISL_SHARED_LIBRARY isl)
add_executable(baseline EXCLUDE_FROM_ALL baseline.c)
target_include_directories(baseline SYSTEM PRIVATE "${ISL_INCLUDE_DIR}")
target_link_libraries(baseline PRIVATE "${ISL_SHARED_LIBRARY}")

add_subdirectory(fuzz)

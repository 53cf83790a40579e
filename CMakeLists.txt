cmake_minimum_required(VERSION 3.21)
project(pleach VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A terminal explorer for isl schedule trees")

option(PLEACH_SANITIZE "Build with the address and undefined-behaviour sanitizers" OFF)
option(PLEACH_STRICT "Treat warnings as errors" OFF)
option(PLEACH_TESTS "Build the tests and benchmarks" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2" CACHE STRING "" FORCE)
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
include(GNUInstallDirs)
set(HELPER_FOLDER "${CMAKE_INSTALL_LIBEXECDIR}/pleach")
file(RELATIVE_PATH helpers_from_binary "/${CMAKE_INSTALL_BINDIR}" "/${HELPER_FOLDER}")

add_compile_options(-Wall -Wextra $<$<BOOL:${PLEACH_STRICT}>:-Werror>
                    "-ffile-prefix-map=${PROJECT_SOURCE_DIR}=.")
add_compile_definitions(_GNU_SOURCE)
include_directories("${PROJECT_SOURCE_DIR}")
if(PLEACH_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(PkgConfig REQUIRED)
pkg_check_modules(BASE REQUIRED IMPORTED_TARGET glib-2.0>=2.68 jansson)
pkg_check_modules(YAML REQUIRED IMPORTED_TARGET yaml-0.1)
pkg_check_modules(TERMINAL REQUIRED IMPORTED_TARGET readline ncursesw)
include(cmake/isl.cmake)

file(GLOB resources CONFIGURE_DEPENDS RELATIVE "${PROJECT_SOURCE_DIR}"
     run/driver/* render/code/glsl/*.glsl render/code/cuda/*.cuh
     scripts/examples/* scripts/lessons/*)
add_custom_command(
  OUTPUT resources.c
  COMMAND "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" "-DFILES=${resources}"
          -DOUTPUT=resources.c -P "${PROJECT_SOURCE_DIR}/cmake/embed.cmake"
  DEPENDS ${resources} cmake/embed.cmake
  VERBATIM)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     base/*.c ir/*.c tree/*.c transforms/*.c codegen/*.c render/*.c formats/*.c frontend/*.c run/*.c
     search/*.c session/*.c repl/*.c)
# These are programs of their own.
list(FILTER sources EXCLUDE REGEX "/(frontend/clang/[^/]*|run/(vulkan|driver)/[^/]*|repl/main\\.c)$")
add_library(core STATIC ${sources} resources.c)
target_compile_definitions(core PUBLIC HELPERS_FROM_BINARY="${helpers_from_binary}"
                                       PLEACH_VERSION="${PROJECT_VERSION}")
target_link_libraries(core PUBLIC isl PkgConfig::BASE PkgConfig::YAML PkgConfig::TERMINAL m)

add_executable(pleach repl/main.c)
target_link_libraries(pleach PRIVATE core)

add_subdirectory(frontend/clang)
add_subdirectory(run/vulkan)
include(cmake/install.cmake)
if(PLEACH_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

# Shaders run in a program of its own, so that pleach starts without Vulkan and builds without it.
find_package(Vulkan QUIET)
if(NOT Vulkan_FOUND)
  message(STATUS "Vulkan is missing: pleach will write shaders but not run them")
  return()
endif()

file(GLOB runner_sources CONFIGURE_DEPENDS *.c)
add_executable(pleach-vulkan ${runner_sources})
target_link_libraries(pleach-vulkan PRIVATE PkgConfig::BASE Vulkan::Vulkan)
install(TARGETS pleach-vulkan DESTINATION "${HELPER_FOLDER}")

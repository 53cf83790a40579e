# The target `isl`. With the static libraries of isl and GMP, the linker can send their busiest
# routines to base/wraps, which makes isl nearly twice as fast.
option(PLEACH_WRAP_ISL "Link isl statically, with quicker allocation and arithmetic" ON)
find_path(ISL_INCLUDE_DIR isl/schedule_node.h REQUIRED)
find_library(ISL_SHARED_LIBRARY isl REQUIRED)
find_library(GMP_SHARED_LIBRARY gmp REQUIRED)
find_library(ISL_STATIC_LIBRARY libisl.a)
find_library(GMP_STATIC_LIBRARY libgmp.a)
add_library(isl INTERFACE)
target_include_directories(isl SYSTEM INTERFACE "${ISL_INCLUDE_DIR}")

# The wraps rely on the insides of these versions, and on GMP's integers.
set(wrappable_isl "")
if(PLEACH_WRAP_ISL AND ISL_STATIC_LIBRARY AND GMP_STATIC_LIBRARY)
  file(STRINGS "${ISL_STATIC_LIBRARY}" wrappable_isl REGEX "isl-0\\.25-GMP" LIMIT_COUNT 1)
endif()
if(NOT wrappable_isl)
  message(STATUS "Using the shared isl as it is")
  target_link_libraries(isl INTERFACE "${ISL_SHARED_LIBRARY}" "${GMP_SHARED_LIBRARY}")
  return()
endif()

set(integers add sub mul addmul submul gcd lcm divexact fdiv_q cdiv_q fdiv_r set set_si clear cmp cmpabs cmp_ui)
set(rows clr cpy neg gcd normalize combine elim inner_product get_hash_bits)
list(TRANSFORM integers PREPEND __gmpz_)
list(TRANSFORM rows PREPEND isl_seq_)
foreach(name ${integers} ${rows} isl_blk_alloc isl_blk_free isl_malloc_or_die isl_calloc_or_die
        isl_realloc_or_die free)
  # isl is linked after the core, so the core's wrappers have to be asked for.
  target_link_options(isl INTERFACE "LINKER:--wrap=${name},--undefined=__wrap_${name}")
endforeach()
target_compile_definitions(isl INTERFACE ISL_IS_WRAPPED)
target_link_libraries(isl INTERFACE "${ISL_STATIC_LIBRARY}" "${GMP_STATIC_LIBRARY}")

# The same objects on the shared isl, which tests/test_shared_isl.py compares. It costs one link.
if(PLEACH_TESTS)
  add_executable(pleach-shared-isl repl/main.c)
  add_dependencies(pleach-shared-isl core)
  target_compile_definitions(pleach-shared-isl PRIVATE "$<TARGET_PROPERTY:core,INTERFACE_COMPILE_DEFINITIONS>")
  target_include_directories(pleach-shared-isl SYSTEM PRIVATE "${ISL_INCLUDE_DIR}")
  target_link_libraries(pleach-shared-isl PRIVATE "$<TARGET_FILE:core>" "${ISL_SHARED_LIBRARY}"
                        "${GMP_SHARED_LIBRARY}" PkgConfig::BASE PkgConfig::YAML PkgConfig::TERMINAL m)
endif()

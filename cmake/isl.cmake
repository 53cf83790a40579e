# The target `isl`. Its static libraries are preferred: they start and run faster.
find_path(ISL_INCLUDE_DIR isl/schedule_node.h REQUIRED)
find_library(ISL_LIBRARY NAMES libisl.a isl NAMES_PER_DIR REQUIRED)
find_library(GMP_LIBRARY NAMES libgmp.a gmp NAMES_PER_DIR REQUIRED)
add_library(isl INTERFACE)
target_include_directories(isl SYSTEM INTERFACE "${ISL_INCLUDE_DIR}")
target_link_libraries(isl INTERFACE "${ISL_LIBRARY}" "${GMP_LIBRARY}")

# These calls go to base/integers.c first.
foreach(name add sub mul addmul submul gcd lcm divexact fdiv_q cdiv_q fdiv_r set set_si clear cmp cmpabs)
  target_link_options(isl INTERFACE "LINKER:--wrap=__gmpz_${name}")
endforeach()
# These go to base/pool.c.
foreach(name isl_malloc_or_die isl_calloc_or_die isl_realloc_or_die free)
  target_link_options(isl INTERFACE "LINKER:--wrap=${name}")
endforeach()
# isl is linked after the core, so the core's wrappers have to be asked for.
target_link_options(isl INTERFACE "LINKER:--undefined=integers_start,--undefined=pool_start")

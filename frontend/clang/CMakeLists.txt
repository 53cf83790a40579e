# The C reader is a program of its own, since linking libclang would slow every start.
find_path(CLANG_INCLUDE_DIR clang-c/Index.h HINTS /usr/lib/llvm-19/include)
find_library(CLANG_LIBRARY NAMES clang-19 clang HINTS /usr/lib/llvm-19/lib)
if(CLANG_INCLUDE_DIR)
  file(STRINGS "${CLANG_INCLUDE_DIR}/clang-c/Index.h" names_operators
       REGEX "clang_getCursorBinaryOperatorKind")
endif()
if(NOT CLANG_LIBRARY OR NOT names_operators)
  message(STATUS "libclang 19 is missing: pleach will not read C")
  return()
endif()

execute_process(COMMAND "${CMAKE_C_COMPILER}" -print-file-name=include
                OUTPUT_VARIABLE compiler_include OUTPUT_STRIP_TRAILING_WHITESPACE)
file(GLOB reader_sources CONFIGURE_DEPENDS *.c)
add_executable(pleach-c-reader ${reader_sources} "${PROJECT_SOURCE_DIR}/ir/operator.c")
target_compile_definitions(pleach-c-reader PRIVATE COMPILER_INCLUDE="${compiler_include}")
target_include_directories(pleach-c-reader SYSTEM PRIVATE "${CLANG_INCLUDE_DIR}")
target_link_libraries(pleach-c-reader PRIVATE PkgConfig::BASE "${CLANG_LIBRARY}")
install(TARGETS pleach-c-reader DESTINATION "${HELPER_FOLDER}")

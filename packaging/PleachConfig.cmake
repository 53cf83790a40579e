# find_package(Pleach) gives:
#
#   pleach_add_source(TARGET SOURCE SCRIPT [NAME=VALUE...])
#
# It adds SOURCE to TARGET, with its loops as the script leaves them. The source is read with the
# target's include folders and definitions, and each NAME=VALUE reaches the script as $NAME. An edit
# that is illegal, or that no longer fits the source, fails the build.
find_program(PLEACH_EXECUTABLE pleach HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin" REQUIRED)

function(pleach_add_source target source script)
  get_filename_component(source "${source}" ABSOLUTE)
  get_filename_component(script "${script}" ABSOLUTE)
  get_filename_component(source_folder "${source}" DIRECTORY)
  get_filename_component(name "${source}" NAME)
  string(MD5 key "${source_folder}")
  string(SUBSTRING "${key}" 0 8 key)
  set(folder "${CMAKE_CURRENT_BINARY_DIR}/pleach/${target}-${key}")
  file(MAKE_DIRECTORY "${folder}")
  set(includes "$<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>")
  set(definitions "$<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>")
  set(flags "$<$<BOOL:${includes}>:-I$<JOIN:${includes},$<SEMICOLON>-I>>"
            "$<$<BOOL:${definitions}>:-D$<JOIN:${definitions},$<SEMICOLON>-D>>")
  list(TRANSFORM ARGN PREPEND "--set=" OUTPUT_VARIABLE settings)
  # The compiler lists the headers, whose macros and types decide what is legal.
  add_custom_command(
    OUTPUT "${folder}/${name}"
    COMMAND "${CMAKE_C_COMPILER}" ${flags} -MM -MQ "${folder}/${name}" -MF headers.d "${source}"
    COMMAND "${PLEACH_EXECUTABLE}" ${flags} ${settings} "${source}" -f "${script}" -e "save '${name}'"
    DEPENDS "${source}" "${script}" "${PLEACH_EXECUTABLE}"
    DEPFILE "${folder}/headers.d"
    WORKING_DIRECTORY "${folder}"
    COMMENT "Transforming ${name}"
    COMMAND_EXPAND_LISTS VERBATIM)
  target_sources(${target} PRIVATE "${folder}/${name}")
  set_source_files_properties("${folder}/${name}" PROPERTIES INCLUDE_DIRECTORIES "${source_folder}")
endfunction()

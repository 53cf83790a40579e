# Writes OUTPUT, a C file that defines the RESOURCES of base/resource.h from FILES under ROOT.
set(text "#include \"base/resource.h\"\n\nconst Resource RESOURCES[] = {\n")
foreach(path IN LISTS FILES)
  file(READ "${ROOT}/${path}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  string(APPEND text "    {\"${path}\", \"${bytes}\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "${text}    {NULL, NULL}};\n")

# Examples and lessons are part of the program; their copies here are for people to start from.
install(TARGETS pleach)
install(FILES packaging/pleach.1 DESTINATION "${CMAKE_INSTALL_MANDIR}/man1")
install(FILES packaging/pleach.bash RENAME pleach
        DESTINATION "${CMAKE_INSTALL_DATADIR}/bash-completion/completions")
install(FILES packaging/pleach.zsh RENAME _pleach
        DESTINATION "${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions")
install(FILES packaging/PleachConfig.cmake DESTINATION "${CMAKE_INSTALL_DATADIR}/cmake/Pleach")
set(PLEACH_PYTHON_FOLDER "lib/python3/dist-packages" CACHE STRING
    "Where the Python package goes, below the prefix")
install(DIRECTORY python/pleach DESTINATION "${PLEACH_PYTHON_FOLDER}" PATTERN __pycache__ EXCLUDE)
install(DIRECTORY python/notebooks TYPE DOC FILES_MATCHING PATTERN "*.ipynb")
install(FILES README.md CHANGELOG.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(DIRECTORY scripts/ DESTINATION "${CMAKE_INSTALL_DOCDIR}/scripts"
        FILES_MATCHING PATTERN "*.pleach" PATTERN "*.st" PATTERN "*.c")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pleach developers")
set(CPACK_PACKAGE_DESCRIPTION
    "It shows a schedule tree beside its code while commands tile, fuse or reorder loops,\n\
judges every edit with a counter-example, and reads and writes C.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "gcc, libc6-dev, glslang-tools, mesa-vulkan-drivers | vulkan-icd")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "python3 (>= 3.10), python3-ipykernel")
include(CPack)

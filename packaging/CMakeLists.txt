# What is installed beside the libraries, and the Debian package of it all.
set(man_page ${CMAKE_CURRENT_BINARY_DIR}/dio-trace.1)
add_custom_command(OUTPUT ${man_page} COMMAND dio-trace --man > ${man_page} DEPENDS dio-trace VERBATIM)
add_custom_target(installable ALL DEPENDS ${man_page})
add_dependencies(installable dio-trace dio_bulk_shared dio_bulk_static dio_reader)

set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME tool)
install(TARGETS dio-trace)
install(FILES ${man_page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES completions/bash.sh RENAME dio-trace DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES completions/zsh RENAME _dio-trace DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)

# Laid out as in the checkout, so that the manual's links hold.
install(FILES ../README.md ../CONTRIBUTING.md ../LICENSE copyright TYPE DOC COMPONENT manual)
install(DIRECTORY ../docs ../examples TYPE DOC USE_SOURCE_PERMISSIONS COMPONENT manual)

if(PROJECT_IS_TOP_LEVEL)
  add_subdirectory(static)
  include(debian/Package.cmake)
endif()

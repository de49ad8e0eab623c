# Settings for CPack, which scripts/package runs.
set(CPACK_PACKAGE_CONTACT "The dio-trace authors <nobody@dio-trace.invalid>"
    CACHE STRING "The Debian package's maintainer, as NAME <ADDRESS>")

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/follow_policy.cmake)
set(CPACK_DIO_STRIP ${CMAKE_STRIP})

# One package, but made by components: otherwise CPack overwrites the list of files that `cmake --install` has left.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdebuginfod1")
# The -dev packages are those that linking the trace reader takes.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, xdg-utils, libfmt-dev, libxxhash-dev, libzstd-dev")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "eBPF tracer that finds out what a program does to storage")
set(CPACK_PACKAGE_DESCRIPTION [[
dio-trace records every I/O call and io_uring request of an unmodified
program, with its file, offset and latency. It reports what is wrong, shows
traces in a web browser, and ships them to Elasticsearch or OpenSearch.

This package also has the libraries and headers of the trace reader and of
the bulk client.]])

include(CPack)

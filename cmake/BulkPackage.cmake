# libdio-bulk as other projects get it: shared and static, with a CMake package and a pkg-config file.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

foreach(part MAJOR MINOR)
  file(STRINGS include/dio/bulk_c.h line REGEX "^#define DIO_BULK_VERSION_${part} ")
  string(REGEX MATCH "[0-9]+" bulk_${part} "${line}")
endforeach()
set(bulk_version ${bulk_MAJOR}.${bulk_MINOR})
set(bulk_exports ${PROJECT_SOURCE_DIR}/exporters/bulk/abi/exports.map)
# By name, so that a C project can link the archive without finding C++ packages.
set(bulk_needs uring curl simdjson http_parser deflate fmt stdc++ m pthread)

# Both reuse the objects that dio-trace itself links.
foreach(kind SHARED STATIC)
  string(TOLOWER dio_bulk_${kind} target)
  add_library(${target} ${kind} $<TARGET_OBJECTS:dio_bulk> $<TARGET_OBJECTS:dio_base>)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME dio-bulk LINKER_LANGUAGE CXX)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                                                 $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()

target_link_libraries(dio_bulk_shared PRIVATE dio_bulk)  # for the libraries that it links
target_link_options(dio_bulk_shared PRIVATE LINKER:--version-script=${bulk_exports})
set_target_properties(dio_bulk_shared PROPERTIES EXPORT_NAME bulk VERSION ${bulk_version} SOVERSION ${bulk_MAJOR}
                                                 LINK_DEPENDS ${bulk_exports})
target_link_libraries(dio_bulk_static INTERFACE ${bulk_needs})
set_target_properties(dio_bulk_static PROPERTIES EXPORT_NAME bulk_static)
add_library(dio::bulk ALIAS dio_bulk_shared)
add_library(dio::bulk_static ALIAS dio_bulk_static)

# The .pc file finds the rest from where it lies, so `cmake --install --prefix` works.
file(RELATIVE_PATH bulk_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN bulk_needs " -l" bulk_needs_flags)
configure_file(cmake/dio-bulk.pc.in dio-bulk.pc @ONLY)
write_basic_package_version_file(dio-bulk-config-version.cmake VERSION ${bulk_version} COMPATIBILITY SameMajorVersion)

set(bulk_package ${CMAKE_INSTALL_LIBDIR}/cmake/dio-bulk)
install(TARGETS dio_bulk_shared dio_bulk_static EXPORT dio-bulk LIBRARY COMPONENT bulk ARCHIVE COMPONENT bulk)
install(EXPORT dio-bulk NAMESPACE dio:: FILE dio-bulk-config.cmake DESTINATION ${bulk_package} COMPONENT bulk)
install(FILES ${PROJECT_BINARY_DIR}/dio-bulk-config-version.cmake DESTINATION ${bulk_package} COMPONENT bulk)
install(FILES ${PROJECT_BINARY_DIR}/dio-bulk.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT bulk)
install(FILES include/dio/bulk.h include/dio/bulk_c.h include/dio/bulk_inline.h include/dio/result.h
        DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/dio COMPONENT bulk)

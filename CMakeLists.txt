cmake_minimum_required(VERSION 3.22)
project(dio-trace VERSION 0.1.0 DESCRIPTION "Find out what a program does to storage" LANGUAGES C CXX)

option(DIO_TESTS "Build the tests and benchmarks" ON)
option(DIO_WERROR "Treat compiler warnings as errors" OFF)
set(DIO_SANITIZE "" CACHE STRING "Sanitizers to build with, as -fsanitize takes them")

include(cmake/Compiler.cmake)
include(cmake/Targets.cmake)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(fmt REQUIRED)

add_subdirectory(bpf)
add_subdirectory(src/base)
add_subdirectory(src/model)
add_subdirectory(src/store)
add_subdirectory(src/capture)
add_subdirectory(src/analysis)
add_subdirectory(exporters/formats)
add_subdirectory(exporters/bulk)

if(DIO_TESTS)
  enable_testing()
  add_subdirectory(bench)
  add_subdirectory(tests)
endif()

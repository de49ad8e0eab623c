# Also builds on its own, against an installed library: cmake -S examples -B build-examples
cmake_minimum_required(VERSION 3.22)
project(dio-bulk-examples LANGUAGES C CXX)

if(NOT TARGET dio::bulk)
  find_package(dio-bulk 1.0 REQUIRED)
endif()
set(EXAMPLES_LINK dio::bulk CACHE STRING "dio::bulk or dio::bulk_static")

add_executable(index_lines_c index_lines.c)
target_link_libraries(index_lines_c PRIVATE ${EXAMPLES_LINK})

add_executable(index_lines_cpp index_lines.cpp)
target_compile_features(index_lines_cpp PRIVATE cxx_std_17)
target_link_libraries(index_lines_cpp PRIVATE ${EXAMPLES_LINK})

add_executable(follower cases/follower.c)

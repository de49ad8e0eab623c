# As a distribution builds programs, but with debug information.
add_executable(stack_callers programs/callers.cpp)
target_link_libraries(stack_callers PRIVATE PkgConfig::liburing)
foreach(which one two)
  add_library(stack_plugin_${which} MODULE programs/plugin.cpp)
  target_compile_definitions(stack_plugin_${which} PRIVATE WRITER=write_${which})
  set_target_properties(stack_plugin_${which} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
  add_dependencies(stack_callers stack_plugin_${which})
endforeach()
foreach(program stack_callers stack_plugin_one stack_plugin_two)
  target_compile_options(${program} PRIVATE -O2 -g -fomit-frame-pointer)
  if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
    target_compile_options(${program} PRIVATE -mbranch-protection=standard)  # signs return addresses
  endif()
  target_link_options(${program} PRIVATE -Wl,--build-id)
endforeach()

dio_test(stacks SOURCES *.cpp USES dio_analysis dio_cli_fixture dio_servers dio_store NEEDS stack_callers)

# Compiles the kernel programs and embeds them in skeleton headers.
find_program(DIO_BPF_CLANG NAMES clang-19 clang-18 clang-17 clang-16 clang-15 clang-14 clang REQUIRED)
# Ubuntu's /usr/sbin/bpftool is a wrapper that works only with the running kernel's package.
file(GLOB ubuntu_tools /usr/lib/linux-tools/*)
find_program(DIO_BPFTOOL bpftool HINTS ${ubuntu_tools} PATHS /usr/sbin /sbin REQUIRED)
pkg_check_modules(libbpf REQUIRED IMPORTED_TARGET GLOBAL libbpf>=1.1)

set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c *.h)
list(TRANSFORM CMAKE_C_IMPLICIT_INCLUDE_DIRECTORIES PREPEND -idirafter OUTPUT_VARIABLE system_includes)

function(dio_skeleton name source)
  set(object ${CMAKE_CURRENT_BINARY_DIR}/${name}.o)
  add_custom_command(
    OUTPUT ${generated}/${name}.skel.h
    COMMAND ${DIO_BPF_CLANG} --target=bpf -mcpu=v3 -O2 -g -Wall $<$<BOOL:${DIO_WERROR}>:-Werror> ${ARGN}
            -DDIO_TARGET_${CMAKE_SYSTEM_PROCESSOR} ${libbpf_CFLAGS}
            ${system_includes} -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
            -I${CMAKE_CURRENT_SOURCE_DIR} -c ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${object}.full
    # Linking drops the DWARF and keeps the BTF.
    COMMAND ${DIO_BPFTOOL} gen object ${object} ${object}.full
    COMMAND ${DIO_BPFTOOL} gen skeleton ${object} name ${name} > ${generated}/${name}.skel.h
    DEPENDS ${sources}
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
dio_skeleton(dio_direct trace.bpf.c -DDIO_DIRECT_LOADS=1)
dio_skeleton(dio_probing trace.bpf.c -DDIO_DIRECT_LOADS=0)
dio_skeleton(dio_lsm guard.bpf.c -DDIO_DIRECT_LOADS=0)
add_custom_target(dio_skeletons DEPENDS ${generated}/dio_direct.skel.h ${generated}/dio_probing.skel.h
                                        ${generated}/dio_lsm.skel.h)

add_library(dio_bpf INTERFACE)
add_dependencies(dio_bpf dio_skeletons)
# Not "bpf", which is where libbpf's own headers are.
dio_expose_headers(dio_bpf INTERFACE kernel)
target_include_directories(dio_bpf SYSTEM INTERFACE ${generated})
target_link_libraries(dio_bpf INTERFACE PkgConfig::libbpf)

# Writes the definition of page(), which page.h declares: cmake -DINPUT=PAGE -DOUTPUT=SOURCE -P embed.cmake
file(READ ${INPUT} bytes HEX)
file(SIZE ${INPUT} size)
string(REGEX REPLACE "(..)" "\\\\x\\1" literal "${bytes}")
file(WRITE ${OUTPUT} "#include \"viewer/page.h\"\n\nstd::string_view dio::viewer::page() { return {\"${literal}\", ${size}}; }\n")

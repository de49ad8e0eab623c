find_package(simdjson REQUIRED)
find_program(DIO_NODE node REQUIRED)
find_program(DIO_NPM npm REQUIRED)

# The web app is bundled from a copy, so that the build writes nothing to the source tree.
set(web ${CMAKE_CURRENT_SOURCE_DIR}/web)
set(copy ${CMAKE_CURRENT_BINARY_DIR}/web)
file(MAKE_DIRECTORY ${copy})
file(GLOB_RECURSE web_sources CONFIGURE_DEPENDS web/src/*)
# Changes when a source is removed, which no timestamp shows.
file(CONFIGURE OUTPUT web_sources.txt CONTENT "${web_sources}")

add_custom_command(
  OUTPUT ${copy}/installed
  COMMAND ${CMAKE_COMMAND} -E copy ${web}/package.json ${web}/package-lock.json .
  COMMAND ${DIO_NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --no-update-notifier --loglevel=error
  COMMAND ${CMAKE_COMMAND} -E touch installed
  DEPENDS ${web}/package.json ${web}/package-lock.json
  WORKING_DIRECTORY ${copy}
  COMMENT "Installing the viewer's npm packages"
  VERBATIM)

set(bundler ${web}/bundle.js ${web}/page.html ${web}/tsconfig.json)
set(embedded ${CMAKE_CURRENT_BINARY_DIR}/embedded_page.cpp)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} -E rm -rf src
  COMMAND ${CMAKE_COMMAND} -E copy_directory ${web}/src src
  COMMAND ${CMAKE_COMMAND} -E copy ${bundler} .
  COMMAND ${DIO_NODE} bundle.js bundled.html
  COMMAND ${CMAKE_COMMAND} -DINPUT=bundled.html -DOUTPUT=${embedded} -P ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${copy}/installed ${bundler} ${web_sources} ${CMAKE_CURRENT_BINARY_DIR}/web_sources.txt embed.cmake
  WORKING_DIRECTORY ${copy}
  COMMENT "Bundling the viewer's web app"
  VERBATIM)

# Not recursive, since web/ may hold a node_modules.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
dio_library(viewer SOURCES ${sources} ${embedded} USES dio_analysis
            PRIVATE dio_formats simdjson::simdjson PkgConfig::httplib Threads::Threads)

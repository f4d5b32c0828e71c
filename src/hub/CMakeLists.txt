# Only libcurl's headers are needed here: the library is opened at the first download.
pkg_check_modules(curl REQUIRED libcurl)

add_library(treadle-hub STATIC blob.c cache.c download.c files.c http.c hub.c listing.c paths.c
  quantized.c request.c settings.c sha256.c tags.c)
target_include_directories(treadle-hub PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_include_directories(treadle-hub SYSTEM PRIVATE ${curl_INCLUDE_DIRS})
target_link_libraries(treadle-hub PUBLIC treadle PRIVATE PkgConfig::jansson ${CMAKE_DL_LIBS} m)

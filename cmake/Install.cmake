# What `cmake --install` and CPack put in place. All of it finds the rest by relative paths, so an
# installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(templates ${CMAKE_CURRENT_LIST_DIR}/package)
set(staging ${PROJECT_BINARY_DIR}/package)
set(cmake_folder ${CMAKE_INSTALL_LIBDIR}/cmake/treadle)
set(origin $ORIGIN)
if(APPLE)
  set(origin @loader_path)
endif()
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

# treadle_install_layer(NAME) installs both kinds of libNAME, and its pkg-config file.
function(treadle_install_layer name)
  get_target_property(shared treadle::${name} ALIASED_TARGET)
  get_target_property(static treadle::${name}-static ALIASED_TARGET)
  install(TARGETS ${shared} ${static} EXPORT treadle-targets
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  configure_file(${templates}/${name}.pc.in ${staging}/${name}.pc @ONLY)
  install(FILES ${staging}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

treadle_install_layer(treadle)
if(TREADLE_RUNNER)
  # The two packages name these libraries in ways that ask nothing of the shared library's users.
  set(model_needs "jansson libpcre2-8 libutf8proc")
  string(JOIN " " model_link_flags ${jansson_LDFLAGS} ${pcre2_LDFLAGS} ${utf8proc_LDFLAGS})
  treadle_install_layer(treadle-model)
  get_target_property(shared treadle::treadle-model ALIASED_TARGET)
  get_target_property(static treadle::treadle-model-static ALIASED_TARGET)
  target_link_libraries(${static} INTERFACE
                        $<INSTALL_INTERFACE:$<LINK_ONLY:PkgConfig::treadle_model_needs>>)

  install(TARGETS treadle-program)

  # Only the tarball has the folder lib/treadle.
  set_property(TARGET ${shared} APPEND PROPERTY INSTALL_RPATH ${origin} ${origin}/treadle)
  set_property(TARGET treadle-program APPEND PROPERTY INSTALL_RPATH ${origin}/${bin_to_lib}/treadle)
  if(BUILD_SHARED_LIBS)
    set_property(TARGET treadle-program APPEND PROPERTY INSTALL_RPATH ${origin}/${bin_to_lib})
  endif()
else()
  set(headers_left_out REGEX "/(chat|embedder|experimental_model|generator|input|tokenizer)\\.h$"
                       EXCLUDE)
endif()

install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/treadle TYPE INCLUDE ${headers_left_out})
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/treadle)

install(EXPORT treadle-targets NAMESPACE treadle:: DESTINATION ${cmake_folder})
configure_file(${templates}/treadle-config.cmake.in ${staging}/treadle-config.cmake @ONLY)
write_basic_package_version_file(${staging}/treadle-config-version.cmake
                                 COMPATIBILITY AnyNewerVersion)
install(FILES ${staging}/treadle-config.cmake ${staging}/treadle-config-version.cmake
        DESTINATION ${cmake_folder})

if(PROJECT_IS_TOP_LEVEL AND TREADLE_RUNNER)
  include(Packages)
endif()

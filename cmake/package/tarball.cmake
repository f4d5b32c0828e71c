# CPack runs this on the files of each package. A tarball cannot have others installed for it.
if(CPACK_GENERATOR STREQUAL TGZ)
  include(${CMAKE_CURRENT_LIST_DIR}/bundle.cmake)
  treadle_bundle(${CPACK_TEMPORARY_DIRECTORY}/${CPACK_TREADLE_LIBDIR}/libtreadle-model.so
                 ${CPACK_TEMPORARY_DIRECTORY}/${CPACK_TREADLE_LIBDIR}/treadle)
endif()

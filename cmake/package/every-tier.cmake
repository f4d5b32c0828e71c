# CPack reads this first. Whoever installs a package never sees the warnings of its build.
if(CPACK_TREADLE_LEFT_OUT)
  list(JOIN CPACK_TREADLE_LEFT_OUT " and " left_out)
  message(FATAL_ERROR "A package must have every tier, and this build left out ${left_out}.")
endif()

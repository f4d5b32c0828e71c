treadle_add_test(threads treadle-objects)
treadle_add_test(processors treadle-objects)
treadle_add_test(blocks treadle-objects)

# `make test-neon` builds this for Arm. Naming it here tells clang-tidy how to read it.
add_library(check-neon OBJECT EXCLUDE_FROM_ALL ../neon/check_neon.c)
target_link_libraries(check-neon PRIVATE treadle)

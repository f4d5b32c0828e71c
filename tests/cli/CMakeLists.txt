treadle_add_test(decimal m)
target_sources(test_decimal PRIVATE ${PROJECT_SOURCE_DIR}/src/cli/decimal.c)

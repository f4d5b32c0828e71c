treadle_add_test(threads treadle-objects)

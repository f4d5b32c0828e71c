treadle_add_test(threads treadle-objects)
treadle_add_test(processors treadle-objects)
treadle_add_test(blocks treadle-objects)

suites += [['scan', files('block_reader_test.cpp', 'pruning_test.cpp'), [sample_rows, scan]]]

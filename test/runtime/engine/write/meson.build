suites += [['write', files('cell_rows_test.cpp', 'row_order_test.cpp', 'row_sorter_test.cpp'),
             [sample_rows, write]]]

suites += [['hh', files('files_test.cpp', 'output_test.cpp'), hh_support]]

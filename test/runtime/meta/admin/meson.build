suites += [['admin', files('directory_test.cpp'), admin]]

suites += [['async', files('async_test.cpp'), env]]

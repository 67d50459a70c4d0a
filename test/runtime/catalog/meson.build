suites += [['catalog', files('commit_test.cpp'), catalog]]

suites += [['catalog', files('commit_test.cpp', 'recovery_test.cpp'), catalog]]

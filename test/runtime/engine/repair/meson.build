suites += [['repair', files('copies_test.cpp', 'sweeper_test.cpp'), repair]]

suites += [['search', files('search_test.cpp'), search]]

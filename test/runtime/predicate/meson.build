suites += [['predicate', files('language_test.cpp', 'model_test.cpp'), [predicate, test_vectors]]]

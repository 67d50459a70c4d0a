suites += [['query', files(
  'grouping_test.cpp', 'language_test.cpp', 'model_test.cpp'),
  [query, test_vectors]]]

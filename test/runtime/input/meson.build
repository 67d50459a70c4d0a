suites += [['input', files(
  'files_test.cpp', 'json_test.cpp', 'loading.cpp', 'memory_test.cpp', 'records_test.cpp',
  'rejects_test.cpp', 'segregate_test.cpp', 'target_test.cpp', 'values_test.cpp'),
  input]]

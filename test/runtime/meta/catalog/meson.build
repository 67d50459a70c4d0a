suites += [['catalog', files(
  'cluster_clock_test.cpp', 'commit_test.cpp', 'recovery_test.cpp', 'stays_test.cpp',
  'witnesses_test.cpp'),
  catalog]]

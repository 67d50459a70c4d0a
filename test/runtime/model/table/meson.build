test_vectors = declare_dependency(
  compile_args: '-DHH_TEST_VECTORS="@0@"'.format(meson.project_source_root() / 'test/vectors'))
suites += [['table', files(
  'marks_test.cpp', 'sharding_test.cpp', 'table_name_test.cpp'),
  [table, test_vectors, dependency('libmurmurhash')]]]

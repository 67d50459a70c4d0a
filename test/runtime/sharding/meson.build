test_vectors = declare_dependency(
  compile_args: '-DHH_TEST_VECTORS="@0@"'.format(meson.project_source_root() / 'test/vectors'))
suites += [['sharding', files('sharding_test.cpp'),
            [sharding, test_vectors, dependency('libmurmurhash')]]]

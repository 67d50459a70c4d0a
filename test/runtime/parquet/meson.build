sample_rows = declare_dependency(dependencies: parquet_files,
  link_with: static_library('sample_rows', 'sample_nested.cpp', 'sample_rows.cpp',
                            dependencies: parquet_files, build_by_default: false))
suites += [['parquet', files(
  'altered_test.cpp', 'block_reader_test.cpp', 'coded_columns_test.cpp', 'nested_test.cpp',
  'part_encoder_test.cpp', 'part_index_test.cpp', 'pruning_test.cpp'),
  sample_rows]]

write_samples = executable('write_samples', 'write_samples.cpp', dependencies: sample_rows,
                           build_rpath: bundled_links,
                           override_options: ['optimization=0'], build_by_default: false)
unit_tests += write_samples
test('other_readers', python,
     args: [files('other_readers.py'), write_samples], timeout: 600)

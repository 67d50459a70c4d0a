suites += [['types', files('json_depth_test.cpp', 'rows_digest_test.cpp', 'take_rows_test.cpp',
                           'type_test.cpp'), table]]

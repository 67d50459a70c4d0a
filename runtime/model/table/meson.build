# At -O2, g++ 12 vectorises only loops whose length it knows.
table = declare_dependency(dependencies: types, link_with: static_library('table',
  'box.cpp', 'bucket_hash.cpp', 'codec.cpp', 'key_sample.cpp', 'layout.cpp', 'part.cpp',
  'segment.cpp', 'sharding_table.cpp', 'table_name.cpp',
  dependencies: types, override_options: ['optimization=3']))

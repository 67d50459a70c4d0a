# At -O2, g++ 12 vectorises only loops whose length it knows.
needs = [types, roaring]
table = declare_dependency(dependencies: needs, link_with: static_library('table',
  'box.cpp', 'bucket_hash.cpp', 'codec.cpp', 'key_sample.cpp', 'layout.cpp', 'marks.cpp', 'part.cpp',
  'row_bitmap.cpp', 'segment.cpp', 'sharding_table.cpp', 'stream.cpp', 'table_name.cpp',
  dependencies: needs, override_options: optimise_more))

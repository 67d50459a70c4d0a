# At -O2, g++ 12 vectorises only loops whose length it knows.
sharding = declare_dependency(dependencies: types, link_with: static_library('sharding',
  'bucket_hash.cpp', 'key_sample.cpp', 'sharding_table.cpp',
  dependencies: types, override_options: ['optimization=3']))

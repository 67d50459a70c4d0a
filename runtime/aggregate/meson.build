aggregate = declare_dependency(dependencies: sharding, link_with: static_library('aggregate',
  'accumulator.cpp', 'grouping.cpp',
  dependencies: sharding))

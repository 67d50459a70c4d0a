read = declare_dependency(dependencies: [catalog, scan], link_with: static_library('read',
  'census.cpp', 'index_cache.cpp', 'part_access.cpp', 'plan.cpp',
  dependencies: [catalog, scan]))

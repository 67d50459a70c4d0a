table = declare_dependency(dependencies: sharding, link_with: static_library('table',
  'codec.cpp', 'layout.cpp', 'part.cpp', 'table_name.cpp',
  dependencies: sharding))

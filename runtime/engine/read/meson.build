needs = [catalog, parquet_files]
read = declare_dependency(dependencies: needs, link_with: static_library('read',
  'census.cpp', 'part_access.cpp', 'part_reader.cpp', 'plan.cpp',
  'row_scan.cpp',
  dependencies: needs, cpp_pch: '../../../pch/runtime.hpp'))

needs = [catalog, parquet_files]
read = declare_dependency(dependencies: needs, link_with: static_library('read',
  'census.cpp', 'lookup.cpp', 'outdated_rows.cpp', 'part_access.cpp', 'part_reader.cpp', 'plan.cpp',
  'rebuilt_runs.cpp', 'row_codec.cpp', 'row_finder.cpp', 'row_scan.cpp', 'slice.cpp',
  dependencies: needs, cpp_pch: '../../../pch/runtime.hpp'))

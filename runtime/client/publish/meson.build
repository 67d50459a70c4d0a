needs = [catalog, input, query]
publish = declare_dependency(dependencies: needs, link_with: static_library('publish',
  'dry_run.cpp', 'publication.cpp', 'upload.cpp',
  dependencies: needs, cpp_pch: '../../../pch/runtime.hpp'))

access = declare_dependency(dependencies: wire, link_with: static_library('access',
  'directory.cpp', 'directory_codec.cpp', 'jobs.cpp', 'known_access.cpp', 'rights.cpp',
  'schedule.cpp', 'streams.cpp', 'tokens.cpp',
  dependencies: wire, cpp_pch: '../../../pch/runtime.hpp'))

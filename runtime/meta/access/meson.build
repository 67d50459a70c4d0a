access = declare_dependency(dependencies: wire, link_with: static_library('access',
  'directory.cpp', 'known_access.cpp', 'rights.cpp', 'streams.cpp', 'tokens.cpp',
  dependencies: wire, cpp_pch: '../../../pch/runtime.hpp'))

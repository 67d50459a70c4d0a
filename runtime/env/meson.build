env = declare_dependency(dependencies: [async, spdlog], link_with: static_library('env',
  'posix_disk.cpp', 'system_clock.cpp', 'system_env.cpp',
  dependencies: [async, spdlog]))

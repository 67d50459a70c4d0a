env = declare_dependency(dependencies: [async, spdlog], link_with: static_library('env',
  'log.cpp', 'posix_disk.cpp', 'system_clock.cpp', 'system_env.cpp',
  dependencies: [async, spdlog]))

needs = [schema, fmt, isal, crypto, threads, utf8proc, spdlog]
base = declare_dependency(dependencies: needs, link_with: static_library('base',
  'bytes.cpp', 'checksum.cpp', 'error.cpp', 'executor.cpp', 'future.cpp', 'ids.cpp', 'log.cpp',
  'memory_budget.cpp', 'message.cpp', 'posix_disk.cpp', 'semaphore.cpp', 'system_clock.cpp',
  'system_env.cpp', 'text.cpp', 'thread_loop.cpp',
  dependencies: needs))

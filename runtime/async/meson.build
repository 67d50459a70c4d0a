async = declare_dependency(dependencies: base, link_with: static_library('async',
  'executor.cpp', 'future.cpp', 'semaphore.cpp', 'worker_pool.cpp',
  dependencies: base))

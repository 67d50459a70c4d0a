async = declare_dependency(dependencies: base, link_with: static_library('async',
  'allowance.cpp', 'executor.cpp', 'future.cpp', 'semaphore.cpp', 'worker_pool.cpp',
  dependencies: base))

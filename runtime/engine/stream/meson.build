stream = declare_dependency(dependencies: coordinator, link_with: static_library('stream',
  'broker_access.cpp', 'brokers.cpp', 'ingest_batch.cpp', 'ingest_run.cpp', 'ingest_start.cpp',
  dependencies: coordinator, cpp_pch: '../../../pch/runtime.hpp'))

coordinator = declare_dependency(dependencies: write, link_with: static_library('coordinator',
  'alteration.cpp', 'compaction.cpp', 'coordinator.cpp', 'deletion.cpp', 'merge_plan.cpp', 'own_slice.cpp',
  'replacements.cpp', 'reshard.cpp', 'transaction.cpp', 'write_target.cpp',
  dependencies: write, cpp_pch: '../../../pch/runtime.hpp'))

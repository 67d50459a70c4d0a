coordinator = declare_dependency(dependencies: [write, input], link_with: static_library('coordinator',
  'alteration.cpp', 'attempt_opening.cpp', 'compaction.cpp', 'coordinator.cpp', 'deletion.cpp', 'merge_plan.cpp',
  'merge_work.cpp', 'own_rows.cpp', 'own_slice.cpp', 'reshard.cpp', 'rewrite_tasks.cpp', 'row_search.cpp',
  'transaction.cpp', 'upsert.cpp', 'write_target.cpp',
  dependencies: [write, input], cpp_pch: '../../../pch/runtime.hpp'))

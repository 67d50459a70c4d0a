write = declare_dependency(dependencies: read, link_with: static_library('write',
  'attempt.cpp', 'attempt_writer.cpp', 'cell_rows.cpp', 'copy_store.cpp',
  'leftovers.cpp', 'outgoing_part.cpp', 'part_rewriter.cpp', 'row_order.cpp',
  'row_sending.cpp', 'row_sorter.cpp', 'run_rebuilder.cpp', 'run_sorter.cpp', 'run_writer.cpp',
  dependencies: read, cpp_pch: '../../../pch/runtime.hpp'))

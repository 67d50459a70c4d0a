publish_needs = [catalog, storage, input]
publish = declare_dependency(dependencies: publish_needs, link_with: static_library('publish',
  'attempt.cpp', 'attempt_writer.cpp', 'cell_rows.cpp', 'coordinator.cpp', 'copy_store.cpp',
  'leftovers.cpp', 'publication.cpp', 'reshard.cpp', 'row_codec.cpp',
  'transaction.cpp', 'upload.cpp',
  cpp_pch: '../../pch/runtime.hpp', dependencies: publish_needs))

needs = [access, coordination]
catalog = declare_dependency(dependencies: needs, link_with: static_library('catalog',
  'annotations.cpp', 'catalog.cpp', 'cluster_clock.cpp', 'committer.cpp', 'contact.cpp',
  'copy_notes.cpp', 'data_folder.cpp', 'directory_pages.cpp',
  'envelope.cpp', 'history.cpp', 'holds.cpp', 'joining.cpp',
  'membership.cpp', 'metadata_exchange.cpp', 'metadata_store.cpp', 'node.cpp', 'permissions.cpp',
  'receipt.cpp', 'records.cpp', 'recovery.cpp', 'sources.cpp', 'stays.cpp', 'tallies.cpp',
  'witnesses.cpp', 'zookeeper_layout.cpp',
  dependencies: needs, cpp_pch: '../../../pch/runtime.hpp'))

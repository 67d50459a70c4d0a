admin = declare_dependency(dependencies: catalog, link_with: static_library('admin',
  'audit_log.cpp', 'directory_edits.cpp', 'directory_store.cpp', 'safeguards.cpp',
  dependencies: catalog, cpp_pch: '../../../pch/runtime.hpp'))

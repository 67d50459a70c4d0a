admin = declare_dependency(dependencies: catalog, link_with: static_library('admin',
  'access_image.cpp', 'access_import.cpp',
  'audit_log.cpp', 'directory_store.cpp', 'draft.cpp', 'job_edits.cpp',
  'project_edits.cpp', 'safeguards.cpp', 'sign_in_edits.cpp', 'user_edits.cpp',
  dependencies: catalog, cpp_pch: '../../../pch/runtime.hpp'))

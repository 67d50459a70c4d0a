needs = [coordinator, image]
change = declare_dependency(dependencies: needs, link_with: static_library('change',
  'ancestry.cpp', 'change_feed.cpp', 'exports.cpp', 'import_plan.cpp', 'imports.cpp', 'previews.cpp',
  'rollback.cpp', 'table_changes.cpp', 'vacuum.cpp', 'versions.cpp',
  dependencies: needs, cpp_pch: '../../../pch/runtime.hpp'))

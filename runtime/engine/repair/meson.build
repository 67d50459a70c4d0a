repair = declare_dependency(dependencies: write, link_with: static_library('repair',
  'copy_files.cpp', 'copy_repair.cpp', 'inventory.cpp', 'leaving.cpp', 'scrub.cpp',
  'sweeper.cpp',
  dependencies: write, cpp_pch: '../../../pch/runtime.hpp'))

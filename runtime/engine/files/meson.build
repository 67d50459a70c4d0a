project_files = declare_dependency(dependencies: coordinator, link_with: static_library('files',
  'file_path.cpp', 'file_reader.cpp', 'file_writer.cpp',
  dependencies: coordinator, cpp_pch: '../../../pch/runtime.hpp'))

needs = [types]
s3 = declare_dependency(dependencies: needs, link_with: static_library('s3',
  'object_reader.cpp', 'objects.cpp',
  dependencies: needs, override_options: optimise_less))

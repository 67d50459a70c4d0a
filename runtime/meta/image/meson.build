needs = [catalog, json]
image = declare_dependency(dependencies: needs, link_with: static_library('image',
  'image.cpp', 'image_json.cpp',
  dependencies: needs, cpp_pch: '../../../pch/node.hpp', override_options: optimise_less))

wire = declare_dependency(dependencies: ring, link_with: static_library('wire',
  'credentials.cpp', 'frame.cpp', 'gossip.cpp', 'link.cpp',
  dependencies: ring))

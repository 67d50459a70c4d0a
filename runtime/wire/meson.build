wire = declare_dependency(dependencies: [env, sharding], link_with: static_library('wire',
  'credentials.cpp', 'frame.cpp', 'link.cpp', 'packet.cpp',
  dependencies: [env, sharding]))

gossip = declare_dependency(dependencies: [wire, ring], link_with: static_library('gossip',
  'facts.cpp',
  dependencies: [wire, ring]))

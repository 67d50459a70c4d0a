needs = [http, zookeeper]
coordination = declare_dependency(dependencies: needs, link_with: static_library('zookeeper',
  'ensemble_address.cpp', 'zookeeper.cpp',
  dependencies: needs))

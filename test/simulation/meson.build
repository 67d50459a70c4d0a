simulation = executable('simulation',
  'administrator.cpp', 'clients.cpp', 'cluster.cpp', 'copies.cpp', 'disk.cpp', 'faults.cpp',
  'main.cpp', 'network.cpp', 'settling.cpp', 'world.cpp', 'zookeeper.cpp',
  cpp_pch: '../../pch/node.hpp', override_options: optimise_less,
  dependencies: [actors, tcmalloc], build_rpath: bundled_links, build_by_default: false)
alias_target('simulation', simulation)

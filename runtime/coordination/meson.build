coordination = declare_dependency(dependencies: [env, zookeeper],
  link_with: static_library('coordination', 'zookeeper.cpp', dependencies: [env, zookeeper]))

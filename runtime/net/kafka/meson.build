# Only hh-actor-node links this. The layers above know only kafka.hpp.
needs = [table, rdkafka]
kafka = declare_dependency(dependencies: needs, link_with: static_library('kafka',
  'admin.cpp', 'consumer.cpp', 'handle.cpp', 'library.cpp',
  dependencies: needs))

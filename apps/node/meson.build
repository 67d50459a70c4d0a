# CLI11 and the JSON library are slow to optimise, and nothing here is hot.
programs += executable('hh-actor-node',
  'api.cpp', 'cluster_routes.cpp', 'main.cpp', 'node_process.cpp', 'request_fields.cpp',
  'settings.cpp', 'stream_routes.cpp', 'table_routes.cpp',
  cpp_pch: '../../pch/node.hpp', override_options: ['optimization=1'],
  dependencies: [actors, dependency('CLI11', include_type: 'system')])

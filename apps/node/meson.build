embedded = custom_target('embedded_files', output: 'embedded_files.cpp', depfile: 'embedded_files.d',
  command: [find_program('python3'), files('../../scripts/embed.py'), '@OUTPUT@', '@DEPFILE@',
            files('openapi.json'), meson.current_source_dir() / 'console'])

# CLI11 and the JSON library are slow to optimise, and little here is hot.
programs += executable('hh-actor-node',
  'api/api.cpp', 'api/child_process.cpp', 'api/exchange.cpp', 'api/metrics.cpp',
  'api/request_fields.cpp', 'api/route_table.cpp', 'api/row_response.cpp', 'api/schema_check.cpp', 'api/side_process.cpp',
  'api/tickets.cpp', 'process/main.cpp', 'process/node_process.cpp',
  'process/settings.cpp', 'process/startup.cpp', 'process/zookeeper_tasks.cpp',
  'routes/access_routes.cpp', 'routes/audit_routes.cpp', 'routes/change_routes.cpp',
  'routes/cluster_routes.cpp', 'routes/console_routes.cpp', 'routes/image_routes.cpp',
  'routes/metadata_routes.cpp', 'routes/operator_routes.cpp', 'routes/replication_routes.cpp',
  'routes/stream_routes.cpp', 'routes/table_routes.cpp', 'routes/upload_routes.cpp',
  'routes/write_routes.cpp', 'routes/sql_routes.cpp', 'routes/ingest_routes.cpp',
  'routes/topic_routes.cpp',
  'sql/copier.cpp', 'sql/pg_channel.cpp', 'sql/pg_server.cpp', 'sql/pg_session.cpp',
  'sql/pg_state.cpp', 'sql/pg_statements.cpp', 'sql/pg_values.cpp', 'sql/prepared_lookup.cpp',
  'sql/sql_service.cpp', 'sql/sql_text.cpp', 'sql/worker.cpp',
  embedded,
  cpp_pch: '../../pch/node.hpp', override_options: ['optimization=1'],
  build_rpath: relative_rpath, install_rpath: relative_rpath,
  install: true, install_dir: programs_folder,
  dependencies: [actors, search, kafka, cli11, tcmalloc])

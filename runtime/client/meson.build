needs = [http, table]
client = declare_dependency(dependencies: needs, link_with: static_library('client',
  'change_scan.cpp', 'cluster_client.cpp', 'failover.cpp', 'local_home.cpp', 'python_command.cpp',
  'row_stream.cpp', 'run_reader.cpp', 'scan_plan.cpp', 'status.cpp', 'table_scan.cpp',
  'version_hold.cpp',
  dependencies: needs))

# What the commands do, apart from CLI11, so that it can be tested.
hh_support = declare_dependency(dependencies: client, link_with: static_library('hh_support',
  'flag_values.cpp',
  'local/daemon.cpp', 'local/home_files.cpp', 'local/local_cluster.cpp',
  'local/java.cpp', 'local/kafka_server.cpp', 'local/zookeeper_server.cpp',
  'output/binary_writers.cpp', 'output/console.cpp',
  'output/destination.cpp', 'output/grid.cpp', 'output/progress_bar.cpp', 'output/reports.cpp',
  'output/access_reports.cpp', 'output/publish_reports.cpp', 'output/stream_reports.cpp',
  'output/job_reports.cpp', 'output/text_writers.cpp',
  dependencies: client))

# CLI11 is slow to optimise, and nothing here is hot.
programs += executable('hh',
  'cluster_commands.cpp', 'main.cpp', 'publish_command.cpp', 'scan_command.cpp', 'python_commands.cpp',
  'change_commands.cpp', 'table_commands.cpp',
  'access_commands.cpp', 'console_command.cpp', 'metadata_commands.cpp',
  'backup_commands.cpp', 'replication_commands.cpp', 'sql_url_command.cpp', 'stream_commands.cpp',
  'file_commands.cpp', 'job_commands.cpp', 'peer_commands.cpp', 'sign_in_commands.cpp',
  'help/completion.cpp', 'help/examples.cpp', 'help/layout.cpp', 'help/mistakes.cpp',
  cpp_pch: 'pch/hh_pch.hpp', override_options: optimise_less,
  build_rpath: relative_rpath, install_rpath: relative_rpath,
  install: true, install_dir: programs_folder,
  dependencies: [hh_support, actors, transfer, cli11])

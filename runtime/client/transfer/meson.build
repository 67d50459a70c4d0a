needs = [client, image, parquet_files, s3]
transfer = declare_dependency(dependencies: needs, link_with: static_library('transfer',
  'cluster_backup.cpp', 'export_folder.cpp', 'export_target.cpp', 'held_image.cpp',
  'history_check.cpp', 'image_sender.cpp', 'replicator.cpp',
  dependencies: needs, cpp_pch: '../../../pch/node.hpp', override_options: optimise_less))

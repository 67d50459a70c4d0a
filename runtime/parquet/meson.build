# At -O2, g++ 12 vectorises only loops whose length it knows.
parquet_files = declare_dependency(dependencies: query, link_with: static_library('parquet',
  'block_pruning.cpp', 'block_reader.cpp', 'checksum_table.cpp', 'chunk_reader.cpp',
  'chunk_writer.cpp', 'column_values.cpp', 'dictionary.cpp',
  'leaf_levels.cpp', 'nested_reader.cpp', 'origins.cpp', 'page_compression.cpp',
  'page_decoding.cpp', 'page_encoding.cpp', 'page_walker.cpp', 'parquet_types.cpp',
  'part_encoder.cpp', 'part_index.cpp', 'value_summary.cpp',
  dependencies: query, cpp_args: vector_args, override_options: optimise_more))

needs = [base, arrow, xxhash]
types = declare_dependency(dependencies: needs, link_with: static_library('types',
  'arrow_bridge.cpp', 'coded_columns.cpp', 'column_text.cpp', 'json_text.cpp', 'rows_digest.cpp', 'schema.cpp',
  'take_rows.cpp', 'times.cpp', 'type.cpp', 'type_name.cpp',
  dependencies: needs, cpp_args: vector_args, override_options: optimise_more))

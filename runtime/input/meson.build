input_needs = [table, xxhash, cxx.find_library('simdjson')]
input = declare_dependency(dependencies: input_needs, link_with: static_library('input',
  'arrow_rows.cpp', 'cells.cpp',
  'column_builder.cpp', 'columns.cpp', 'csv_file.cpp', 'dates.cpp', 'encoding.cpp', 'examine.cpp',
  'file_kind.cpp', 'format.cpp', 'grid.cpp', 'head.cpp', 'inference.cpp', 'input.cpp',
  'messages.cpp', 'names.cpp', 'notes.cpp', 'numbers.cpp', 'paths.cpp', 'plan.cpp', 'sample.cpp',
  'segregate.cpp', 'source.cpp', 'splitter.cpp', 'top.cpp', 'values.cpp',
  dependencies: input_needs))

# At -O2, g++ 12 vectorises only loops whose length it knows.
query_loops = static_library('query_loops',
  'row_matcher.cpp', 'sieves.cpp',
  dependencies: table, override_options: optimise_more)
query = declare_dependency(dependencies: table, link_with: static_library('query',
  'accumulator.cpp', 'condition.cpp', 'exact_number.cpp', 'grouping.cpp', 'lexer.cpp',
  'like_pattern.cpp', 'literal.cpp', 'parser.cpp', 'predicate.cpp', 'pruning.cpp',
  'row_dictionary.cpp', 'row_filter.cpp', 'values_condition.cpp',
  dependencies: table, link_with: query_loops))

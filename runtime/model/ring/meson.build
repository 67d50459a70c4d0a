ring = declare_dependency(dependencies: table, link_with: static_library('ring',
  'layout_change.cpp', 'layout_choice.cpp', 'layout_flags.cpp',
  'layout_notes.cpp', 'movement.cpp', 'placement.cpp', 'rebalance.cpp', 'ring.cpp',
  dependencies: table))

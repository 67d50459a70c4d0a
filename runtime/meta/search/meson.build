needs = [base, sqlite]
search = declare_dependency(dependencies: needs, link_with: static_library('search',
  'search.cpp',
  dependencies: needs))

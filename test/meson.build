test_main = declare_dependency(
  link_with: static_library('test_main', 'main.cpp', build_by_default: false),
  include_directories: root)

unit_tests = []

# Tests mirror the source tree. Each folder adds its programs to `suites`: name, sources, libraries.
suites = []
foreach folder : [
  'base', 'model/types', 'model/table', 'model/ring', 'query', 'parquet', 'input', 'net/http',
  'net/wire', 'meta/access', 'meta/catalog', 'meta/admin', 'meta/search', 'client',
  'engine/read', 'engine/write', 'engine/coordinator', 'engine/change', 'engine/repair',
]
  subdir('runtime' / folder)
endforeach

subdir('actors')
subdir('apps/hh')
subdir('fuzz')
subdir('simulation')

foreach suite : suites
  program = executable(suite[0] + '_test', suite[1], dependencies: [test_main, suite[2]],
                       build_rpath: bundled_links,
                       override_options: ['optimization=0'], build_by_default: false)
  unit_tests += program
  test(suite[0], program, timeout: 600)
endforeach
alias_target('unit-tests', unit_tests)

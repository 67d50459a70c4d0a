fuzz_needs = [catalog, query, input]
fuzz_targets = declare_dependency(dependencies: fuzz_needs, link_with: static_library('fuzz_targets',
  'fuzzer.cpp', 'targets.cpp', '../runtime/input/loading.cpp',
  dependencies: fuzz_needs, override_options: ['optimization=0'], build_by_default: false))
corpora = declare_dependency(
  compile_args: '-DHH_CORPORA="@0@"'.format(meson.current_source_dir() / 'corpora'))
suites += [['fuzz', files('targets_test.cpp'), [fuzz_targets, corpora]]]
if cxx.get_id() == 'clang'
  executable('fuzzer', dependencies: fuzz_targets, link_args: '-fsanitize=fuzzer',
             build_rpath: bundled_links)
endif

project('hungry-hippos', 'cpp',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2',
                    'werror=true', 'b_staticpic=false'])

cxx = meson.get_compiler('cpp')
add_project_arguments(
  '-g1', '-DTHREADED', '-DHH_VERSION="@0@"'.format(meson.project_version()),
  '-Wno-missing-field-initializers',
  # g++ 12 reports these falsely inside libstdc++'s string and variant (GCC bugs 105329, 80635).
  cxx.get_supported_arguments('-Wno-restrict', '-Wno-maybe-uninitialized'),
  language: 'cpp')
root = include_directories('.', 'include')

arrow = dependency('parquet', version: '>=23', required: false, include_type: 'system')
if arrow.found()
  arrow = [arrow, dependency('arrow-compute', include_type: 'system')]
else
  # Debian has no Arrow; pyarrow's wheel ships the C++ libraries and headers.
  wheel = run_command(get_option('python'), '-c',
    'import pyarrow as p; v = p.cpp_version_info; print(p.__path__[0]); print(v[0] * 100 + v[1])',
    check: true).stdout().strip().split('\n')
  arrow_links = ['-Wl,-rpath,' + wheel[0]]
  foreach name : ['parquet', 'arrow_compute', 'arrow']
    arrow_links += wheel[0] / 'lib@0@.so.@1@'.format(name, wheel[1])
  endforeach
  arrow = declare_dependency(compile_args: ['-isystem' + wheel[0] / 'include'],
                             link_args: arrow_links)
endif
threads = dependency('threads')
capnp = dependency('capnp', include_type: 'system')
crypto = dependency('libcrypto')
fmt = dependency('fmt')
spdlog = dependency('spdlog')
isal = dependency('libisal')
snappy = dependency('snappy')
xxhash = dependency('libxxhash')
zookeeper = cxx.find_library('zookeeper_mt')
caf = [cxx.find_library('caf_core'), cxx.find_library('caf_io')]

programs = []
unit_tests = []
benchmarks = []

subdir('schema')
subdir('runtime')
subdir('actors')
subdir('apps/node')
subdir('apps/hh')
subdir('examples')
subdir('test')
subdir('bench')

if programs.length() > 0
  alias_target('programs', programs)
endif
alias_target('unit-tests', unit_tests)
if benchmarks.length() > 0
  alias_target('kernel-benchmarks', benchmarks)
endif

project('hungry-hippos',
  version: '0.2.0',
  meson_version: '>=1.0',
  default_options: ['cpp_std=c++20', 'optimization=2', 'debug=false', 'warning_level=2',
                    'b_staticpic=false',
                    # Files that are compiled together instantiate the libraries' templates once.
                    'unity=on', 'unity_size=8'])
fs = import('fs')

python_name = get_option('python')
if python_name == '' and not get_option('wheel')
  own_python = meson.project_source_root() / '.venv/bin/python'  # From scripts/setup.
  python_name = fs.exists(own_python) ? own_python : 'python3'
endif
python = import('python').find_installation(python_name, pure: not get_option('programs'))
package_folder = python.get_install_dir() / 'hippos'

subdir('connectors')
if not get_option('programs')
  subdir_done()
endif

# The programs find their libraries by a relative path, so the two folders can move together.
private_libraries = 'lib/hungry-hippos'
if get_option('wheel')
  programs_folder = package_folder / 'bin'
  libraries_folder = package_folder / private_libraries
else
  programs_folder = get_option('bindir')
  above = fs.parent(programs_folder)
  libraries_folder = above == '.' ? private_libraries : above / private_libraries
endif

add_languages('cpp', native: false)
cxx = meson.get_compiler('cpp')
add_project_arguments(
  '-g1', '-DTHREADED', '-DHH_VERSION="@0@"'.format(meson.project_version()),
  '-Wno-missing-field-initializers',
  # g++ 12 reports these falsely inside libstdc++'s string and variant (GCC bugs 105329, 80635).
  cxx.get_supported_arguments('-Wno-restrict', '-Wno-maybe-uninitialized'),
  # A unity file names its sources by absolute path, and g++ takes them for headers.
  '-ffile-prefix-map=@0@/='.format(meson.project_build_root()),
  cxx.get_supported_arguments('-Wno-subobject-linkage'),
  # g++ collects its garbage only above 1 GB, which saves it a tenth of its time.
  cxx.get_id() == 'gcc' ? '--param=ggc-min-heapsize=1048576' : [],
  # Meson 1.4 turns these on; pip's build is to be the one that is tested and measured.
  meson.version().version_compare('>=1.4') ? '-U_GLIBCXX_ASSERTIONS' : [],
  language: 'cpp')
# For the loops over values. Arrow's libraries need these instructions anyway.
vector_args = cxx.get_supported_arguments('-march=x86-64-v2')
# For a folder that needs more or less than the default. A sanitizer's build keeps its own level,
# since optimising its checks takes most of the compiler's time.
is_sanitized = get_option('b_sanitize') != 'none'
optimise_more = is_sanitized ? [] : ['optimization=3']
optimise_less = is_sanitized ? [] : ['optimization=1']
root = include_directories('.', 'include')

programs = []
subdir('packaging/libraries')
subdir('packaging/bundled')
if get_option('wheel')
  subdir('packaging/wheel')
endif
subdir('schema')
subdir('runtime')
subdir('actors')
subdir('apps/node')
subdir('apps/hh')

# Every build fails on an include that points the wrong way. The layers are listed lowest first.
programs += custom_target('layers', output: 'layers.checked', depfile: 'layers.d',
  command: [python, '-B', files('scripts/layers.py'), meson.project_source_root(), '@OUTPUT@', '@DEPFILE@',
            'include/hippos', 'schema', runtime_layers, 'actors', 'apps/hh,apps/node'],
  build_by_default: true)

if not get_option('wheel')
  subdir('packaging/driver')
  subdir('examples')
endif
alias_target('programs', programs)

if get_option('tests')
  subdir('test')
  subdir('bench')
endif

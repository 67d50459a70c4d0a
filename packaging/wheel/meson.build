# What only the wheel has. backend.py then adds the shared libraries.

# Line numbers would double its size. The functions' names stay, for backtraces.
add_project_link_arguments('-Wl,--strip-debug', language: 'cpp')

# What another system may lack. Nothing calls the second, so the linker is told to keep it.
stand_ins = declare_dependency(
  link_with: static_library('stand_ins', 'arc4random.cpp', 'time_zones.cpp'),
  link_args: '-Wl,--undefined=hh_find_time_zones')

# As shared libraries, these two need glibc 2.36, and libarchive brings 35 MB of others for formats
# that we do not read. No compiler argument changes, so ccache serves both kinds of build.
expat = declare_dependency(dependencies: [cxx.find_library('expat', static: true), stand_ins])
parts = [cxx.find_library('archive', static: true), stand_ins]
foreach name : ['bz2', 'lzma', 'nettle', 'z', 'zstd']
  parts += cxx.find_library(name)
endforeach
libarchive = declare_dependency(dependencies: parts)

install_data(find_program('bwrap').full_path(), install_dir: programs_folder)

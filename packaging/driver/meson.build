# The C++ driver: its headers, one archive of all our libraries, and hungry-hippos.pc.

# Not static_library(): Meson 1.0 cannot bundle a library whose files fill its last unity group.
archives = ['schema/libschema.a', 'runtime/query/libquery_loops.a', 'actors/libactors.a']
foreach layer : runtime_layers
  archives += layer / 'lib@0@.a'.format(fs.name(layer))
endforeach
recipe = configure_file(input: 'libhippos.mri.in', output: 'libhippos.mri',
                        configuration: {'ARCHIVES': '\nADDLIB '.join(archives)})
custom_target('hippos', input: recipe, output: 'libhippos.a', depends: programs,
              command: [find_program('ar'), '-M'], feed: true,
              install: true, install_dir: get_option('libdir'))

install_subdir('../../include/hippos', install_dir: get_option('includedir'))

driver_needs = ['capnp', 'expat', 'fmt', 'libarchive', 'libssl', 'libcrypto', 'libisal',
                'libutf8proc', 'libxxhash', 'spdlog']
driver_links = ['-L${libdir}', '-lhippos', '-lcaf_io', '-lcaf_core', '-lroaring', '-lsimdjson',
                '-lzookeeper_mt', '-pthread']
driver_flags = []
if own_arrow
  foreach name : ['arrow', 'parquet']
    install_subdir(arrow_folder / 'include' / name, install_dir: libraries_folder / 'include')
  endforeach
  installed_arrow = '${prefix}' / libraries_folder
  driver_flags += '-I' + installed_arrow / 'include'
  driver_links += '-Wl,-rpath,' + installed_arrow
  foreach file : arrow_files
    driver_links += installed_arrow / file
  endforeach
else
  driver_needs += ['parquet', 'arrow-compute']
endif

import('pkgconfig').generate(
  name: 'Hungry Hippos', filebase: 'hungry-hippos',
  description: 'Publishes and reads the tables of a Hungry Hippos cluster',
  requires: driver_needs, libraries: driver_links, extra_cflags: driver_flags)

# What is installed beside the programs.
#
# Defines `arrow` and `rdkafka`. Debian 12 has no Arrow, and its librdkafka cannot sign in to Kafka 4
# with SCRAM. So unless the system has newer ones, both come from their makers' Python wheels. They
# are installed with the programs, so that upgrading those packages cannot break a node.
#
# Links in the build folder keep the compiler's arguments the same wherever the packages are, for
# ccache. They also let one relative path serve both built and installed programs.
bundled_links = meson.project_build_root() / 'apps' / private_libraries
relative_rpath = '$ORIGIN/..' / private_libraries
find_bundled = [python, files('link.py'), bundled_links]
missing_wheel = '@0@ is missing. Run scripts/setup, or name a Python that has it with -Dpython.\n@1@'

arrow = dependency('parquet', version: '>=23', include_type: 'system', required: false)
own_arrow = not arrow.found()
if own_arrow
  found = run_command(find_bundled, 'pyarrow', 'libparquet.so.????', 'libarrow_compute.so.????',
                      'libarrow.so.????', 'licenses/LICENSE.txt', 'licenses/NOTICE.txt', check: false)
  assert(found.returncode() == 0, missing_wheel.format('pyarrow', found.stderr()))
  found = found.stdout().strip().split('\n')
  arrow_folder = fs.parent(found[0])
  arrow_files = []
  arrow_paths = []
  foreach index : range(3)
    arrow_files += fs.name(found[index])
    arrow_paths += bundled_links / arrow_files[-1]
    install_data(found[index], install_dir: libraries_folder)
  endforeach
  arrow = declare_dependency(compile_args: '-isystemapps' / private_libraries / 'include',
                             link_args: arrow_paths)
  install_data(found[3], found[4], rename: ['ARROW-LICENSE.txt', 'ARROW-NOTICE.txt'],
               install_dir: libraries_folder)
else
  arrow = [arrow, dependency('arrow-compute', include_type: 'system')]
endif

# The wheel has no header, so Debian's serves, with runtime/net/kafka/newer_calls.hpp.
rdkafka = dependency('rdkafka', version: '>=2.6.1', required: false)
if not rdkafka.found()
  found = run_command(find_bundled, 'confluent-kafka', 'librdkafka*.so.1', 'licenses/LICENSE',
                      check: false)
  assert(found.returncode() == 0, missing_wheel.format('confluent-kafka', found.stderr()))
  found = found.stdout().strip().split('\n')
  rdkafka = declare_dependency(link_args: bundled_links / fs.name(found[0]))
  install_data(found, rename: [fs.name(found[0]), 'LIBRDKAFKA-LICENSE.txt'],
               install_dir: libraries_folder)
endif

# The server that `hh up` runs.
zookeeper_jar = custom_target('zookeeper-jar', input: zookeeper_jars, output: 'zookeeper.jar',
                              command: [python, files('merge_jars.py'), '@OUTPUT@', '@INPUT@'],
                              install: true, install_dir: libraries_folder)
programs += zookeeper_jar
run_command('mkdir', '-p', bundled_links, check: true)
run_command('ln', '-sf', zookeeper_jar.full_path(), bundled_links, check: true)

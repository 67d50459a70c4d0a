actors_needs = [admin, change, repair, stream, project_files, publish, client, caf]
# Actors only pass work on, and CAF's templates are slow to optimise.
actors = declare_dependency(dependencies: actors_needs, link_with: static_library('actors',
  'actor_system.cpp', 'broker_guard.cpp', 'coordinator.cpp', 'driver.cpp', 'ingester.cpp',
  'metadata_gossiper.cpp', 'node_core.cpp',
  'part_writer.cpp', 'partition_reader.cpp', 'publisher.cpp', 'registrar.cpp', 'repairer.cpp',
  'rewriter.cpp', 'router.cpp', 'segregator.cpp', 'supervisor.cpp', 'upkeep.cpp',
  'transport/broker.cpp',
  cpp_pch: '../pch/actors.hpp', override_options: optimise_less + ['unity_size=4'],
  dependencies: actors_needs))

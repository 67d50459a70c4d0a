programs += executable('driver_example', 'driver_example.cpp', dependencies: actors,
                       build_rpath: bundled_links)

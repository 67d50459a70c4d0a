google_benchmark = [dependency('benchmark'), cxx.find_library('benchmark_main')]

# Each folder adds its programs to `kernels`: name, sources, libraries.
kernels = []
foreach folder : ['input', 'sharding', 'storage', 'transport']
  subdir('kernels' / folder)
endforeach

benchmarks = []
foreach kernel : kernels
  benchmarks += executable(kernel[0] + '_bench', kernel[1],
                           dependencies: [google_benchmark, kernel[2]],
                           build_rpath: bundled_links, build_by_default: false)
endforeach
alias_target('kernel-benchmarks', benchmarks)

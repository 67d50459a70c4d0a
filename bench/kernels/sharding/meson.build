kernels += [['sharding', files('sharding_bench.cpp'), [predicate, ring]]]

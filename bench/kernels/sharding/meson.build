kernels += [['sharding', files('sharding_bench.cpp'), [query, ring]]]

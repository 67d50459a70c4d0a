kernels += [['input', files('input_bench.cpp'), input]]

kernels += [['transport', files('transport_bench.cpp'), actors]]

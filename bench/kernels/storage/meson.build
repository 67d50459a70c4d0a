kernels += [['storage', files('order_lines.cpp', 'storage_bench.cpp'), parquet_files]]

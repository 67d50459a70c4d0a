suites += [['client', files('client_test.cpp', 'mock_cluster.cpp'), client]]
suites += [['hh', files('../../apps/hh/files_test.cpp', '../../apps/hh/output_test.cpp'), hh_support]]

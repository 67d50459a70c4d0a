suites += [['client', files('client_test.cpp', 'mock_cluster.cpp'), client]]

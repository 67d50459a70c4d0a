suites += [['http', files('http_test.cpp', 'tls_test.cpp'), http]]

suites += [['gossip', files('gossip_test.cpp'), gossip]]

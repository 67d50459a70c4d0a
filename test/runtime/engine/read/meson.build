suites += [['read', files('plan_test.cpp'), read]]

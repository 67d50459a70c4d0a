suites += [['base', files('async_test.cpp', 'base_test.cpp', 'memory_budget_test.cpp'), base]]

suites += [['access', files('schedule_test.cpp'), access]]

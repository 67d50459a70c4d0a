suites += [['admin', files('directory_test.cpp', 'job_edits_test.cpp'), admin]]

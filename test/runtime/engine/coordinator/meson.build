suites += [['coordinator', files('alteration_test.cpp', 'merge_plan_test.cpp'), coordinator]]

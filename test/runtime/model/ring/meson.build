suites += [['ring', files('layout_choice_test.cpp', 'placement_test.cpp', 'ring_test.cpp'), ring]]

suites += [['wire', files('frame_test.cpp', 'link_test.cpp'), wire]]

suites += [['wire', files('frame_test.cpp', 'gossip_test.cpp', 'link_test.cpp'), wire]]

suites += [['actors', files('actors_test.cpp'), actors]]

suites += [['change', files(
  'import_plan_test.cpp', 'table_changes_test.cpp', 'versions_test.cpp'),
  change]]

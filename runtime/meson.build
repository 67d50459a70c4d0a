# The folders, lowest first. Each is one library, and may include only those before it.
runtime_layers = []
foreach folder : [
  'base',
  'model/types', 'model/table', 'model/ring',
  'query',
  'parquet',
  's3',
  'input',
  'net/http', 'net/zookeeper', 'net/kafka', 'net/wire',
  'meta/access', 'meta/catalog', 'meta/admin', 'meta/image', 'meta/search',
  'client', 'client/publish', 'client/transfer',
  'engine/read', 'engine/write', 'engine/coordinator', 'engine/change', 'engine/repair',
  'engine/stream', 'engine/files',
]
  subdir(folder)
  runtime_layers += 'runtime' / folder
endforeach

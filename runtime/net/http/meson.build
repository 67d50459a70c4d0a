needs = [base, json, ssl]
http = declare_dependency(dependencies: needs, link_with: static_library('http',
  'call.cpp', 'certificates.cpp', 'connection.cpp', 'error_body.cpp', 'exact_numbers.cpp',
  'exchange.cpp', 'host_names.cpp', 'message_reader.cpp', 'percent.cpp', 'response.cpp',
  'server.cpp', 'socket.cpp', 'tls_context.cpp', 'tls_session.cpp',
  dependencies: needs))

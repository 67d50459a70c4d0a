// A statement of the form SELECT columns FROM table WHERE key = $1 [AND column = $2 ...] needs no
// SQL engine. A worker recognises the form the first time. After that the node asks the key's
// owner itself, as for a lookup over HTTP.
#pragma once

#include "apps/node/api/api.hpp"
#include "apps/node/sql/pg_values.hpp"

namespace hh::pg {

struct Parameter {
  Oid type = oid::unspecified;
  bool is_binary = false;
  std::optional<std::string> bytes;  // None for NULL.
};

// `form` is from hippos/sql/served/lookups.py. Null if a worker must run the statement after all:
// a name is unknown, a value is unusual, many rows match, or anything fails.
Batch try_prepared_lookup(const Api& api, const Rights& caller, const std::string& project,
                          const Json& form, const std::vector<Parameter>& parameters);

}  // namespace hh::pg

// Runs or describes one statement of a connection, in the cheapest place that can: the session's
// own state, a lookup by the node, or a worker.
#pragma once

#include <arrow/record_batch.h>
#include <arrow/type.h>

#include "apps/node/sql/pg_state.hpp"
#include "apps/node/sql/prepared_lookup.hpp"
#include "apps/node/sql/sql_service.hpp"

namespace hh::pg {

struct Outcome {
  std::string tag;                                 // Empty if it is SELECT and the number of rows.
  std::shared_ptr<arrow::RecordBatchReader> rows;  // Null for a statement that has none to give.
  std::shared_ptr<void> place;                     // See SqlResult.
  std::optional<std::string> forgets;              // See SessionState::Done.
};

class StatementRunner {
 public:
  StatementRunner(const Api& api, SqlCaller caller, SessionState& state, SqlWorker::Check check)
      : api_(api), caller_(std::move(caller)), state_(state), check_(std::move(check)) {}

  Outcome run(const std::string& text, const std::vector<Parameter>& parameters);
  // The result's columns, or null. Fills in the parameters' types that the client left open.
  std::shared_ptr<arrow::Schema> describe(const std::string& text, std::vector<Oid>& types);

 private:
  std::optional<SessionState::Done> run_in_state(std::string_view text);
  SqlResult ask_worker(const Json& fields);

  const Api& api_;
  const SqlCaller caller_;
  SessionState& state_;
  const SqlWorker::Check check_;
  std::map<std::string, Json> lookups_;  // The forms of those that have run, by their text.
};

}  // namespace hh::pg

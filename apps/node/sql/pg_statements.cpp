#include "apps/node/sql/pg_statements.hpp"

#include <arrow/array/util.h>
#include <arrow/io/file.h>
#include <arrow/ipc/reader.h>
#include <arrow/scalar.h>

#include <boost/algorithm/hex.hpp>

#include "runtime/model/types/arrow_ipc.hpp"

namespace hh::pg {
namespace {

constexpr std::size_t most_lookup_forms = 64;
constexpr std::size_t most_lookup_text_bytes = 16 * kib;

std::shared_ptr<arrow::RecordBatchReader> reader_of(const Batch& rows) {
  return unwrap(arrow::RecordBatchReader::Make({rows}));
}

std::shared_ptr<arrow::RecordBatchReader> rows_of(const SessionState::Done& done) {
  if (!done.shown) return nullptr;
  const auto value = unwrap(arrow::MakeArrayFromScalar(arrow::StringScalar(done.shown->second), 1));
  return reader_of(arrow::RecordBatch::Make(
      arrow::schema({arrow::field(done.shown->first, arrow::utf8())}), 1, {value}));
}

// Mapped, so that rows which wait for a slow client take none of the node's own memory.
std::shared_ptr<arrow::RecordBatchReader> rows_of(const SqlResult& result) {
  if (!result.file) return nullptr;
  const auto file = unwrap(arrow::io::MemoryMappedFile::Open(
      fmt::format("/proc/self/fd/{}", result.file.get()), arrow::io::FileMode::READ));
  return unwrap(arrow::ipc::RecordBatchStreamReader::Open(file, ipc_read_options()));
}

}  // namespace

SqlResult StatementRunner::ask_worker(const Json& fields) {
  Json request = state_.for_worker();
  request.update(fields);
  request["format"] = "wire";
  return api_.sql().run(caller_, std::move(request), check_, state_.statement_timeout());
}

// Only a worker knows the time zones, and one that it does not know would fail every later query.
std::optional<SessionState::Done> StatementRunner::run_in_state(std::string_view text) {
  if (std::string_view start = text; !take_token(start).is("set")) return state_.run(text);
  const SessionState before = state_;
  auto done = state_.run(text);
  try {
    if (state_.time_zone() != before.time_zone()) ask_worker({{"query", "SELECT 1"}});
  } catch (...) {
    state_ = before;
    throw;
  }
  return done;
}

Outcome StatementRunner::run(const std::string& text, const std::vector<Parameter>& parameters) {
  if (const auto done = run_in_state(text)) {
    if (!done->changes_to_commit.empty()) ask_worker({{"commit", done->changes_to_commit}});
    return {.tag = done->tag, .rows = rows_of(*done), .forgets = done->forgets};
  }
  const Rights rights = api_.current_rights(caller_.bearer);
  rights.require_place();
  if (const auto form = lookups_.find(text); form != lookups_.end()) {
    const std::string schema = state_.default_schema();
    const Batch rows = try_prepared_lookup(
        api_, rights, schema.empty() ? caller_.bearer.project : schema, form->second, parameters);
    if (rows) return {.rows = reader_of(rows)};
  }

  Json values = Json::array();
  for (const Parameter& each : parameters)
    values.push_back({each.type, each.is_binary,
                      each.bytes ? Json(boost::algorithm::hex(*each.bytes)) : Json()});
  const SqlResult result = ask_worker({{"query", text}, {"wire_params", std::move(values)}});
  const Json& reply = result.reply;
  if (reply.contains("uncommitted")) state_.add_change(reply["uncommitted"]);
  if (reply.contains("lookup") && text.size() <= most_lookup_text_bytes) {
    if (lookups_.size() == most_lookup_forms) lookups_.clear();
    lookups_[text] = reply["lookup"];
  }
  const std::string command = reply.at("summary").at("command");
  return {command == "SELECT" ? "" : command, rows_of(result), result.place};
}

std::shared_ptr<arrow::Schema> StatementRunner::describe(const std::string& text,
                                                         std::vector<Oid>& types) {
  std::shared_ptr<arrow::RecordBatchReader> rows;
  if (const auto done = state_.foresee(text)) {
    rows = rows_of(*done);
  } else {
    state_.check_not_failed();
    api_.current_rights(caller_.bearer).require_place();
    const SqlResult result = ask_worker({{"query", text}, {"describe", types}});
    result.reply.at("parameters").get_to(types);
    rows = rows_of(result);
  }
  return rows ? rows->schema() : nullptr;
}

}  // namespace hh::pg

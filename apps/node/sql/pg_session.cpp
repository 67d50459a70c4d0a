#include "apps/node/sql/pg_session.hpp"

#include <set>

#include "apps/node/sql/pg_statements.hpp"
#include "runtime/base/text.hpp"
#include "runtime/meta/catalog/permissions.hpp"

namespace hh::pg {
namespace {

constexpr std::chrono::hours longest_idle{8};
constexpr std::size_t most_statements = 1000;
constexpr std::size_t most_portals = 64;
constexpr std::size_t most_kept_bytes = 2 * most_message_bytes;
constexpr std::size_t most_row_bytes = 64 * mib;

struct Statement {
  std::string text;  // Empty if the client sent no statement.
  std::vector<Oid> types;
  std::optional<std::vector<Oid>> described;  // The columns' types, once the client has been told.
};

// A statement with its parameters. It runs when its columns or rows are first asked for.
struct Portal {
  std::shared_ptr<Statement> statement;
  std::vector<Parameter> parameters;
  std::vector<std::int16_t> formats;
  std::optional<Outcome> outcome;
  Batch unsent;
};

// None means text for all, and one stands for all.
bool is_binary(const std::vector<std::int16_t>& formats, std::size_t index, std::size_t count) {
  if (formats.size() > 1 && formats.size() != count)
    fail_sql("08P01", "there are {} formats for {} values", formats.size(), count);
  return !formats.empty() && formats[formats.size() == 1 ? 0 : index] != 0;
}

std::vector<Oid> types_of(const arrow::Schema& schema) {
  std::vector<Oid> types;
  for (const auto& field : schema.fields()) types.push_back(WireType::of(*field).oid);
  return types;
}

class Session {
 public:
  Session(const Api& api, Channel& channel, const SqlCaller& caller, SessionState state,
          std::atomic<bool>& cancelled)
      : api_(api),
        channel_(channel),
        bearer_(caller.bearer),
        state_(std::move(state)),
        cancelled_(cancelled),
        runner_(api, caller, state_, [this] { check_wanted(); }) {}

  void serve() {
    send_ready();
    // After an error in an extended query, the client's next messages were sent in vain.
    for (bool skips = false;;) {
      const Channel::Message message = channel_.receive(longest_idle);
      if (message.type == 'X') return;
      if (skips && message.type != 'S') continue;
      try {
        answer(message);
      } catch (const ClientGone&) {
        throw;
      } catch (...) {
        report(SqlError::current());
        skips = true;
      }
      if (message.type == 'S' || message.type == 'Q' || message.type == 'F') {
        skips = false;
        send_ready();
      }
    }
  }

 private:
  void answer(const Channel::Message& message) {
    const ThreadLoop loop;
    Fields in(message.body);
    cancelled_ = false;
    switch (message.type) {
      case 'Q':
        return run_script(in.name());
      case 'P':
        return parse(in);
      case 'B':
        return bind(in);
      case 'D':
        return describe(in);
      case 'E':
        return execute(in);
      case 'C':
        return close(in);
      case 'H':
        return channel_.flush();
      case 'S':
        return;
      default:
        fail_sql("0A000", "messages of type {} are not supported", in_quotes({&message.type, 1}));
    }
  }

  void report(const SqlError& error) {
    audit_if_refused(api_.node(), error, bearer_, "SQL", bearer_.project);
    if (error.code() == Code::unauthenticated) throw error;
    state_.note_failure();
    channel_.send_error(error, "ERROR");
    channel_.flush();
  }

  void check_wanted() {
    if (cancelled_) fail_sql("57014", "the query was cancelled");
    if (channel_.connection().peer_closed()) throw ClientGone();
  }

  void send_ready() {
    if (!state_.is_in_transaction()) portals_.clear();
    for (const auto& setting : state_.reported_settings()) {
      const auto [told, is_new] = reported_.insert(setting);
      if (!is_new && std::exchange(told->second, setting.second) == setting.second) continue;
      channel_.send('S', [&](std::string& out) {
        put_name(out, setting.first);
        put_name(out, setting.second);
      });
    }
    channel_.send('Z', [&](std::string& out) { out += state_.status(); });
    channel_.flush();
  }

  void run_script(const std::string& script) {
    const auto texts = split_statements(script);
    if (texts.empty()) channel_.send('I');
    for (const std::string_view text : texts) {
      Portal portal{std::make_shared<Statement>(Statement{std::string(text)})};
      if (const auto& rows = outcome_of(portal).rows) send_columns(rows->schema().get(), {});
      send_rows(portal, 0);
    }
  }

  void parse(Fields& in) {
    const std::string name = in.name();
    const std::string script = in.name();
    const auto texts = split_statements(script);
    if (texts.size() > 1) fail_sql("42601", "a prepared statement cannot be several statements");
    if (!name.empty() && statements_.contains(name))
      fail_sql("42P05", "there is already a prepared statement {}", in_quotes(name));
    auto statement = std::make_shared<Statement>(
        Statement{std::string(texts.empty() ? "" : texts[0]), in.numbers<Oid>()});
    statements_.erase(name);
    check_room(statements_.size() < most_statements, name.size() + script.size());
    statements_[name] = std::move(statement);
    channel_.send('1');
  }

  void bind(Fields& in) {
    const std::string name = in.name();
    if (!name.empty() && portals_.contains(name))
      fail_sql("42P03", "there is already a portal {}", in_quotes(name));
    Portal portal{statement_named(in.name())};
    const auto formats = in.numbers<std::int16_t>();
    const std::vector<Oid>& types = portal.statement->types;
    std::size_t bytes = name.size();
    for (std::size_t i = 0, count = in.number<std::uint16_t>(); i < count; ++i) {
      Parameter parameter{i < types.size() ? types[i] : oid::unspecified,
                          is_binary(formats, i, count)};
      if (const auto size = in.number<std::int32_t>(); size >= 0)
        bytes += parameter.bytes.emplace(in.bytes(size)).size();
      portal.parameters.push_back(std::move(parameter));
    }
    portal.formats = in.numbers<std::int16_t>();
    portals_.erase(name);
    check_room(portals_.size() < most_portals, bytes);
    portals_[name] = std::move(portal);
    channel_.send('2');
  }

  void check_room(bool has_place, std::size_t bytes) const {
    std::set<const Statement*> counted;  // A portal keeps one that has been closed or replaced.
    const auto count = [&](const std::string& name, const Statement& statement) {
      bytes += name.size();
      if (counted.insert(&statement).second)
        bytes += statement.text.size() + sizeof(Oid) * statement.types.size();
    };
    for (const auto& [name, statement] : statements_) count(name, *statement);
    for (const auto& [name, portal] : portals_) {
      count(name, *portal.statement);
      for (const Parameter& each : portal.parameters)
        bytes += sizeof each + (each.bytes ? each.bytes->size() : 0);
    }
    if (has_place && bytes <= most_kept_bytes) return;
    fail_sql("54000",
             "a connection keeps at most {} prepared statements and {} portals, of {} in all; "
             "close some",
             most_statements, most_portals, format_size(most_kept_bytes));
  }

  void describe(Fields& in) {
    if (in.bytes(1) == "P") {
      Portal& portal = portal_named(in.name());
      if (!portal.outcome) portal.statement->described.reset();
      const auto rows = portal.statement->text.empty() ? nullptr : outcome_of(portal).rows;
      return send_columns(rows ? rows->schema().get() : nullptr, portal.formats);
    }
    const auto statement = statement_named(in.name());
    const auto schema =
        statement->text.empty() ? nullptr : runner_.describe(statement->text, statement->types);
    if (schema) statement->described = types_of(*schema);
    channel_.send('t', [&](std::string& out) {
      put<std::uint16_t>(out, statement->types.size());
      for (const Oid type : statement->types) put(out, type);
    });
    send_columns(schema.get(), {});
  }

  void execute(Fields& in) {
    Portal& portal = portal_named(in.name());
    const auto limit = in.number<std::int32_t>();
    if (portal.statement->text.empty()) return channel_.send('I');
    // Its rows may have waited for long.
    if (portal.unsent) api_.current_rights(bearer_).require_place();
    send_rows(portal, limit);
  }

  void close(Fields& in) {
    const bool is_portal = in.bytes(1) == "P";
    is_portal ? portals_.erase(in.name()) : statements_.erase(in.name());
    channel_.send('3');
  }

  Outcome& outcome_of(Portal& portal) {
    if (portal.outcome) return *portal.outcome;
    Statement& statement = *portal.statement;
    Outcome outcome = runner_.run(statement.text, portal.parameters);
    if (outcome.forgets)
      outcome.forgets->empty() ? statements_.clear() : void(statements_.erase(*outcome.forgets));
    // A client may go by the columns that it was once told.
    if (outcome.rows) {
      const std::vector<Oid> types = types_of(*outcome.rows->schema());
      if (statement.described.value_or(types) != types)
        fail_sql("0A000", "{}", changed_columns_message);
      statement.described = types;
    }
    return portal.outcome.emplace(std::move(outcome));
  }

  void send_columns(const arrow::Schema* schema, const std::vector<std::int16_t>& formats) {
    if (schema == nullptr) return channel_.send('n');
    if (schema->num_fields() > INT16_MAX)
      fail_sql("54011", "a result has over {} columns", INT16_MAX);
    channel_.send('T', [&](std::string& out) {
      put<std::uint16_t>(out, schema->num_fields());
      for (std::size_t i = 0; const auto& field : schema->fields()) {
        const WireType type = WireType::of(*field);
        put_name(out, field->name());
        put<Oid>(out, 0);  // The table and column that it comes from are not known.
        put<std::int16_t>(out, 0);
        put(out, type.oid);
        put(out, type.bytes);
        put(out, type.modifier);
        put<std::uint16_t>(out, is_binary(formats, i++, schema->num_fields()) ? 1 : 0);
      }
    });
  }

  // A `limit` of 0 is none.
  void send_rows(Portal& portal, std::int64_t limit) {
    const Outcome& outcome = outcome_of(portal);
    std::int64_t sent = 0;
    while (outcome.rows) {
      if (!portal.unsent) {
        portal.unsent = unwrap(outcome.rows->Next());
        if (!portal.unsent) break;
        check(portal.unsent->ValidateFull());
      }
      if (limit > 0 && sent == limit) return channel_.send('s');
      if (cancelled_) check_wanted();
      const std::int64_t count =
          std::min(portal.unsent->num_rows(), limit > 0 ? limit - sent : INT64_MAX);
      send_batch(*portal.unsent, count, portal.formats);
      portal.unsent = count == portal.unsent->num_rows() ? nullptr : portal.unsent->Slice(count);
      sent += count;
    }
    channel_.send('C', [&](std::string& out) {
      put_name(out, outcome.tag.empty() ? fmt::format("SELECT {}", sent) : outcome.tag);
    });
  }

  void send_batch(const arrow::RecordBatch& rows, std::int64_t count,
                  const std::vector<std::int16_t>& formats) {
    std::vector<ValueWriter> columns;
    columns.reserve(rows.num_columns());
    for (int i = 0; i < rows.num_columns(); ++i)
      columns.emplace_back(*rows.schema()->field(i), *rows.column_data()[i],
                           is_binary(formats, i, rows.num_columns()));
    for (std::int64_t row = 0; row < count; ++row) {
      channel_.send('D', [&](std::string& out) {
        put<std::uint16_t>(out, columns.size());
        for (const ValueWriter& column : columns) {
          column.write(row, out);
          if (out.size() > most_row_bytes)
            fail_sql("54000", "a row is over the limit of {}", format_size(most_row_bytes));
        }
      });
    }
  }

  std::shared_ptr<Statement> statement_named(const std::string& name) const {
    if (!statements_.contains(name))
      fail_sql("26000", "there is no prepared statement {}", in_quotes(name));
    return statements_.at(name);
  }

  Portal& portal_named(const std::string& name) {
    if (!portals_.contains(name)) fail_sql("34000", "there is no portal {}", in_quotes(name));
    return portals_.at(name);
  }

  const Api& api_;
  Channel& channel_;
  const Bearer bearer_;
  SessionState state_;
  std::atomic<bool>& cancelled_;
  StatementRunner runner_;
  std::map<std::string, std::string> reported_;
  std::map<std::string, std::shared_ptr<Statement>> statements_;
  std::map<std::string, Portal> portals_;
};

}  // namespace

void serve_session(const Api& api, Channel& channel, const SqlCaller& caller, SessionState state,
                   std::atomic<bool>& cancelled) {
  Session(api, channel, caller, std::move(state), cancelled).serve();
}

}  // namespace hh::pg

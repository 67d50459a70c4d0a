// A connection's settings and transaction, and the statements that concern only those. Drivers send
// them all the time, so they need no worker.
//
// Each statement sees the tables' latest versions, as at PostgreSQL's level READ COMMITTED. All
// that a transaction holds is its changes to views, which wait here for the commit.
#pragma once

#include <map>
#include <optional>

#include "apps/node/api/json.hpp"
#include "apps/node/sql/sql_text.hpp"
#include "runtime/base/clock.hpp"

namespace hh::pg {

class SessionState {
 public:
  struct Done {
    std::string tag;
    std::optional<std::pair<std::string, std::string>> shown;  // A column and its one value.
    Json changes_to_commit = Json::array();
    std::optional<std::string> forgets;  // A prepared statement, or all if it is empty.
  };

  // From the client's first message.
  SessionState(const std::string& user, const std::map<std::string, std::string>& asked);

  // Nothing for a statement that a worker must run. Either throws in a failed transaction.
  std::optional<Done> run(std::string_view statement);
  std::optional<Done> foresee(std::string_view statement) const;  // Without its effects.
  void check_not_failed() const;

  void note_failure();
  void add_change(Json change);
  char status() const;  // As ReadyForQuery gives it.
  bool is_in_transaction() const { return !savepoints_.empty(); }

  std::map<std::string, std::string> reported_settings() const;  // Clients are told of changes.
  std::optional<Duration> statement_timeout() const;
  const std::string& time_zone() const { return setting("TimeZone"); }
  std::string default_schema() const;  // Empty for the connection's project.
  Json for_worker() const;

 private:
  using Settings = std::map<std::string, std::string>;
  using Tokens = std::vector<SqlToken>;
  struct Contents {
    Settings settings;
    Settings until_end;  // Of the transaction.
    Json changes = Json::array();
  };

  const std::string& setting(const std::string& name) const;
  Done begin(const Tokens& words);
  Done end(bool commits);
  Done go_to_savepoint(const std::string& name, bool rolls_back);
  Done set(Tokens words);
  std::optional<Done> show(const Tokens& words) const;
  void set_modes(const Tokens& words, Settings& into);

  Settings first_;
  Contents now_;
  std::vector<std::pair<std::string, Contents>> savepoints_;  // The first is from BEGIN.
  bool has_failed_ = false;
};

}  // namespace hh::pg

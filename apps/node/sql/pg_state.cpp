#include "apps/node/sql/pg_state.hpp"

#include <fmt/format.h>

#include <charconv>
#include <set>

#include "apps/node/sql/sql_error.hpp"
#include "runtime/base/text.hpp"

namespace hh::pg {
namespace {

constexpr std::size_t most_savepoints = 64;
constexpr std::size_t most_setting_bytes = 1024;
constexpr std::size_t most_change_bytes = 256 * 1024;

struct Setting {
  std::string_view name;
  std::string_view usual;
  bool is_reported = false;
  // If there are any, a value must begin with one of these, and the setting stays as it is.
  std::vector<std::string_view> same;
};

const std::vector<Setting>& known_settings() {
  static const std::vector<Setting> settings{
      {"application_name", "", true},
      {"bytea_output", "hex", false, {"hex"}},
      // A client in the C locale asks for SQL_ASCII, which means no conversion.
      {"client_encoding", "UTF8", true, {"utf8", "utf-8", "'utf", "unicode", "sql_ascii"}},
      {"client_min_messages", "notice"},
      {"DateStyle", "ISO, MDY", true, {"iso"}},
      {"default_transaction_isolation",
       "read committed",
       false,
       {"read committed", "read uncommitted"}},
      {"default_transaction_read_only", "off", true},
      {"extra_float_digits", "1"},
      {"idle_in_transaction_session_timeout", "0"},
      {"integer_datetimes", "on", true, {"on"}},
      {"IntervalStyle", "postgres", true, {"postgres"}},
      {"is_superuser", "off", true, {"off"}},
      {"jit", "off"},
      {"lock_timeout", "0"},
      {"max_identifier_length", "255", false, {"255"}},
      {"search_path", "\"$user\", public"},
      {"server_encoding", "UTF8", true, {"utf8"}},
      {"server_version", "15.0", true, {"15.0"}},
      {"server_version_num", "150000", false, {"150000"}},
      {"session_authorization", "", true, {"default"}},
      {"standard_conforming_strings", "on", true, {"on"}},
      {"statement_timeout", "0"},
      {"TimeZone", "UTC", true},
      {"transaction_isolation", "read committed", false, {"read committed", "read uncommitted"}},
      {"transaction_read_only", "off"}};
  return settings;
}

const Setting& setting_named(std::string_view name) {
  for (const Setting& setting : known_settings()) {
    if (fold_case(setting.name) == fold_case(name)) return setting;
  }
  fail_sql("42704", "there is no setting {} here", in_quotes(name));
}

Duration parse_timeout(std::string_view text) {
  static const std::map<std::string_view, std::int64_t> units{
      {"", 1}, {"ms", 1}, {"s", 1000}, {"min", 60'000}, {"h", 3'600'000}, {"d", 86'400'000}};
  std::uint32_t count = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), count);
  std::string unit(end, text.end());
  std::erase(unit, ' ');
  if (error != std::errc{} || !units.contains(unit))
    fail_sql("22023", "statement_timeout is {}; write it like 5000, '30s' or '2min'",
             in_quotes(text));
  return Duration(count * units.at(unit));
}

void assign(std::map<std::string, std::string>& settings, std::string_view name,
            const std::string& value) {
  const Setting& setting = setting_named(name);
  if (value.size() > most_setting_bytes)
    fail_sql("22023", "the value of {} is too long", setting.name);
  if (setting.name == "statement_timeout") parse_timeout(value);
  if (setting.same.empty()) {
    settings[std::string(setting.name)] = value;
  } else if (std::ranges::none_of(
                 setting.same, [&](auto start) { return fold_case(value).starts_with(start); })) {
    fail_sql("0A000", "{} cannot be {} here; it is always {}", setting.name, in_quotes(value),
             in_quotes(setting.usual));
  }
}

bool take_words(std::vector<SqlToken>& tokens, std::initializer_list<std::string_view> words) {
  const auto [token, word] = std::ranges::mismatch(tokens, words, &SqlToken::is);
  if (word != words.end()) return false;
  tokens.erase(tokens.begin(), token);
  return true;
}

// A list's items keep their quotes, as in PostgreSQL's SHOW.
std::string joined(const std::vector<SqlToken>& tokens) {
  const bool is_list =
      std::ranges::any_of(tokens, [](const SqlToken& each) { return each.is(","); });
  std::string text;
  for (const SqlToken& token : tokens) {
    const bool needs_quotes =
        is_list && token.kind == SqlToken::Kind::quoted && !token.text.starts_with("ISO");
    text += token.is(",") ? ", " : needs_quotes ? '"' + token.text + '"' : token.text;
  }
  return text;
}

const std::string& last_name(const std::vector<SqlToken>& words) {
  if (words.empty()) fail_sql("42601", "the statement lacks a name");
  return words.back().text;
}

// Nothing unless the statement begins as one of a session's own.
std::vector<SqlToken> session_words(std::string_view statement) {
  static const std::set<std::string_view> firsts{
      "abort", "begin",    "commit",    "deallocate", "discard", "end",  "release",
      "reset", "rollback", "savepoint", "set",        "show",    "start"};
  constexpr std::size_t most_words = 256;
  std::vector<SqlToken> words{take_token(statement)};
  if (words[0].kind != SqlToken::Kind::word || !firsts.contains(words[0].text)) return {};
  while (words.back().kind != SqlToken::Kind::end) {
    if (words.size() > most_words) fail_sql("54000", "{} has too many words", words[0].text);
    words.push_back(take_token(statement));
  }
  words.pop_back();
  return words;
}

}  // namespace

SessionState::SessionState(const std::string& user, const Settings& asked) {
  for (const Setting& each : known_settings()) first_[std::string(each.name)] = each.usual;
  first_["session_authorization"] = user;
  for (const auto& [name, value] : asked) assign(first_, name, value);
  now_.settings = first_;
}

const std::string& SessionState::setting(const std::string& name) const {
  const auto local = now_.until_end.find(name);
  return local != now_.until_end.end() ? local->second : now_.settings.at(name);
}

std::optional<SessionState::Done> SessionState::foresee(std::string_view statement) const {
  Tokens words = session_words(statement);
  if (words.empty()) return std::nullopt;
  return take_words(words, {"show"}) ? show(words) : Done{};
}

std::optional<SessionState::Done> SessionState::run(std::string_view statement) {
  Tokens words = session_words(statement);
  if (words.size() > 2 && words.back().is("chain") && words[words.size() - 2].is("and"))
    fail_sql("0A000", "AND CHAIN is not supported; send BEGIN instead");
  if (take_words(words, {"commit"}) || take_words(words, {"end"})) return end(!has_failed_);
  if (take_words(words, {"rollback"}) || take_words(words, {"abort"})) {
    const bool is_partial =
        std::ranges::any_of(words, [](const SqlToken& word) { return word.is("to"); });
    return is_partial ? go_to_savepoint(last_name(words), true) : end(false);
  }
  check_not_failed();
  if (take_words(words, {"begin"}) || take_words(words, {"start", "transaction"}))
    return begin(words);
  if (take_words(words, {"release"})) return go_to_savepoint(last_name(words), false);
  if (take_words(words, {"set"})) return set(words);
  if (take_words(words, {"show"})) return show(words);
  if (take_words(words, {"savepoint"})) {
    if (!is_in_transaction()) fail_sql("25P01", "SAVEPOINT needs a transaction");
    if (savepoints_.size() > most_savepoints)
      fail_sql("54000", "there are over {} savepoints", most_savepoints);
    savepoints_.emplace_back(last_name(words), now_);
    return Done{"SAVEPOINT"};
  }
  if (take_words(words, {"deallocate"})) {
    const std::string& name = last_name(words);
    return words.back().is("all") ? Done{.tag = "DEALLOCATE ALL", .forgets = ""}
                                  : Done{.tag = "DEALLOCATE", .forgets = name};
  }
  if (take_words(words, {"discard", "all"})) {
    now_.settings = first_;
    return Done{.tag = "DISCARD ALL", .forgets = ""};
  }
  if (take_words(words, {"reset"})) {
    if (take_words(words, {"all"})) {
      now_.settings = first_;
    } else {
      const std::string name(setting_named(joined(words)).name);
      now_.settings[name] = first_.at(name);
    }
    return Done{"RESET"};
  }
  return std::nullopt;
}

SessionState::Done SessionState::begin(const Tokens& words) {
  Settings modes{{"transaction_read_only", setting("default_transaction_read_only")}};
  set_modes(words, modes);
  if (!is_in_transaction()) {
    savepoints_.emplace_back("", now_);
    now_.until_end = modes;
  }
  return {"BEGIN"};
}

void SessionState::set_modes(const Tokens& words, Settings& into) {
  const std::string prefix = &into == &now_.settings ? "default_" : "";
  for (const SqlToken& word : words) {
    if (word.is("serializable") || word.is("repeatable"))
      fail_sql("0A000",
               "the only isolation level is READ COMMITTED; to read one version twice, write AT "
               "(VERSION => n)");
    if (word.is("only") || word.is("write"))
      into[prefix + "transaction_read_only"] = word.is("only") ? "on" : "off";
  }
}

SessionState::Done SessionState::end(bool commits) {
  Done done{commits ? "COMMIT" : "ROLLBACK"};
  if (commits) {
    done.changes_to_commit = std::exchange(now_.changes, Json::array());
    now_.until_end.clear();
  } else if (is_in_transaction()) {
    now_ = savepoints_.front().second;
  }
  savepoints_.clear();
  has_failed_ = false;
  return done;
}

SessionState::Done SessionState::go_to_savepoint(const std::string& name, bool rolls_back) {
  std::size_t count = savepoints_.size();
  while (count > 1 && savepoints_[count - 1].first != name) --count;
  if (count <= 1) fail_sql("3B001", "there is no savepoint {}", in_quotes(name));
  savepoints_.resize(rolls_back ? count : count - 1);
  if (rolls_back) now_ = savepoints_.back().second;
  has_failed_ = false;
  return {rolls_back ? "ROLLBACK" : "RELEASE"};
}

SessionState::Done SessionState::set(Tokens words) {
  Settings unused;
  Settings& of_transaction = is_in_transaction() ? now_.until_end : unused;
  if (take_words(words, {"session", "characteristics"})) {
    set_modes(words, now_.settings);
  } else if (take_words(words, {"transaction"})) {
    set_modes(words, of_transaction);
  } else {
    const bool is_local = take_words(words, {"local"});
    take_words(words, {"session"});
    std::string name = "TimeZone";
    if (!take_words(words, {"time", "zone"})) {
      if (words.size() < 3 || !(words[1].is("to") || words[1].is("=")))
        fail_sql("42601", "write SET name TO value");
      name = setting_named(words[0].text).name;
      words.erase(words.begin(), words.begin() + 2);
    }
    const bool resets = words.size() == 1 && (words[0].is("default") || words[0].is("local"));
    assign(is_local ? of_transaction : now_.settings, name,
           resets ? first_.at(name) : joined(words));
    if (!is_local) now_.until_end.erase(name);
  }
  return {"SET"};
}

std::optional<SessionState::Done> SessionState::show(const Tokens& words) const {
  std::string name = joined(words);
  if (name == "tables" || name == "alltables") return std::nullopt;
  name = setting_named(name == "transactionisolationlevel" ? "transaction_isolation" : name).name;
  return Done{"SHOW", std::pair(name, setting(name))};
}

void SessionState::check_not_failed() const {
  if (has_failed_)
    fail_sql("25P02", "the transaction has failed; statements are refused until ROLLBACK");
}

void SessionState::note_failure() { has_failed_ = is_in_transaction(); }

void SessionState::add_change(Json change) {
  if (as_text(now_.changes).size() + as_text(change).size() > most_change_bytes)
    fail_sql("54000", "one transaction's changes to views are over {}",
             format_size(most_change_bytes));
  now_.changes.push_back(std::move(change));
}

char SessionState::status() const { return has_failed_ ? 'E' : is_in_transaction() ? 'T' : 'I'; }

std::map<std::string, std::string> SessionState::reported_settings() const {
  Settings reported;
  for (const Setting& each : known_settings()) {
    if (each.is_reported) reported.emplace(each.name, setting(std::string(each.name)));
  }
  return reported;
}

std::optional<Duration> SessionState::statement_timeout() const {
  const Duration timeout = parse_timeout(setting("statement_timeout"));
  return timeout == Duration() ? std::nullopt : std::optional(timeout);
}

// The first name that could be a project's. Tools list the others without being asked to.
std::string SessionState::default_schema() const {
  std::string_view path = setting("search_path");
  for (SqlToken name; (name = take_token(path)).kind != SqlToken::Kind::end;) {
    if (!name.is(",") && name.text != "$user" && name.text != "public" && name.text != "pg_catalog")
      return name.text;
  }
  return "";
}

Json SessionState::for_worker() const {
  const std::string mode = fold_case(
      setting(is_in_transaction() ? "transaction_read_only" : "default_transaction_read_only"));
  Json request{{"schema", default_schema()},
               {"time_zone", time_zone()},
               {"read_only", mode == "on" || mode == "true" || mode == "1"}};
  if (is_in_transaction()) request["uncommitted"] = now_.changes;
  return request;
}

}  // namespace hh::pg

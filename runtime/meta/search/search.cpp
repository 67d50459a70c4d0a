#include "runtime/meta/search/search.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include <algorithm>
#include <memory>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

constexpr std::size_t max_words = 32;

using Statement = std::unique_ptr<sqlite3_stmt, decltype(&sqlite3_finalize)>;

std::string text_in(const Statement& statement, int column) {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement.get(), column));
  return text == nullptr ? "" : text;
}

class MemoryDatabase {
 public:
  MemoryDatabase() {
    sqlite3* opened = nullptr;
    const int status = sqlite3_open(":memory:", &opened);
    database_.reset(opened);
    check(status == SQLITE_OK);
  }

  Statement prepare(const char* sql) const {
    sqlite3_stmt* statement = nullptr;
    check(sqlite3_prepare_v2(database_.get(), sql, -1, &statement, nullptr) == SQLITE_OK);
    return {statement, sqlite3_finalize};
  }

  void bind(const Statement& statement, std::initializer_list<std::string_view> texts) const {
    sqlite3_reset(statement.get());
    for (int place = 1; const std::string_view text : texts) {
      check(sqlite3_bind_text64(statement.get(), place++, text.data(), text.size(),
                                SQLITE_TRANSIENT, SQLITE_UTF8) == SQLITE_OK);
    }
  }

  bool step(const Statement& statement) const {  // Whether there is a row.
    const int status = sqlite3_step(statement.get());
    check(status == SQLITE_ROW || status == SQLITE_DONE);
    return status == SQLITE_ROW;
  }

  void run(const char* sql) const { step(prepare(sql)); }

 private:
  void check(bool done) const {
    if (!done) fail(Code::internal, "SQLite cannot search: {}", sqlite3_errmsg(database_.get()));
  }

  std::unique_ptr<sqlite3, decltype(&sqlite3_close)> database_{nullptr, sqlite3_close};
};

std::vector<std::string> words_in(std::string_view text) {
  const auto is_in_word = [](unsigned char c) { return std::isalnum(c) != 0 || c >= 0x80; };
  std::vector<std::string> words;
  for (const auto* at = text.begin();
       (at = std::find_if(at, text.end(), is_in_word)) != text.end();) {
    const auto* end = std::find_if_not(at, text.end(), is_in_word);
    words.emplace_back(std::exchange(at, end), end);
  }
  return words;
}

// Adds `order Id` for `orderId`, which the tokenizer takes as one word.
std::string with_humps_apart(const std::string& text) {
  std::string more;
  for (const std::string& word : words_in(text)) {
    std::string apart;
    for (unsigned char before = 0; const unsigned char c : word) {
      if (std::islower(std::exchange(before, c)) != 0 && std::isupper(c) != 0) apart += ' ';
      apart += static_cast<char>(c);
    }
    if (apart != word) more += " " + apart;
  }
  return text + more;
}

struct Term {
  std::string word;
  std::string stem;
};

// The index is not stemmed, since a prefix longer than a stem would then match nothing. Instead
// each word's stem is a prefix too.
std::vector<Term> terms_in(const MemoryDatabase& database, std::string_view text) {
  const std::vector<std::string> words = words_in(text);
  if (words.empty()) fail(Code::invalid, "give a word to search for, of letters or digits");
  if (words.size() > max_words) fail(Code::invalid, "a search has at most {} words", max_words);
  database.run(
      "CREATE VIRTUAL TABLE words USING fts5(word, tokenize = 'porter unicode61 remove_diacritics "
      "2')");
  database.run("CREATE VIRTUAL TABLE stems USING fts5vocab(words, instance)");
  const Statement insert = database.prepare("INSERT INTO words VALUES (?)");
  const Statement select = database.prepare(
      "SELECT term FROM stems WHERE doc = last_insert_rowid() GROUP BY doc HAVING count(*) = 1");
  std::vector<Term> terms;
  for (const std::string& word : words) {
    database.bind(insert, {word});
    database.step(insert);
    database.bind(select, {});
    std::string stem = database.step(select) ? text_in(select, 0) : word;
    database.bind(select, {});
    if (stem.size() > 3 && stem.back() == 'i' && !word.ends_with('i'))
      stem.pop_back();  // As of `company`.
    terms.push_back({fold_case(word), stem});
  }
  return terms;
}

std::string match_expression(const std::vector<Term>& terms) {
  std::string expression;
  for (const auto& [word, stem] : terms) {
    expression +=
        fmt::format(R"({}("{}"* OR "{}"*))", expression.empty() ? "" : " AND ", word, stem);
  }
  return expression;
}

std::string piece_around(std::string_view text, std::size_t match) {
  constexpr std::size_t before = 40;
  constexpr std::size_t after = 80;
  const std::size_t start =
      match <= before ? 0 : std::min(text.find(' ', match - before), match - 1) + 1;
  std::size_t end = std::min(match + after, text.size());
  while (end < text.size() && utf8_character_size(text.substr(end)) == 0) ++end;
  std::string_view piece = text.substr(start, end - start);
  while (piece.ends_with(' ')) piece.remove_suffix(1);
  return fmt::format("{}{}{}", start > 0 ? "..." : "", piece, end < text.size() ? "..." : "");
}

// FTS5's snippet() and highlight() take time in the square of a document's matches. This misses a
// match that differs in its accents, and then gives the name.
std::string excerpt_of(const SearchDocument& document, const std::vector<Term>& terms) {
  for (const std::string* field :
       {&document.descriptions, &document.columns, &document.tags, &document.data}) {
    const std::string folded = fold_case(*field);
    for (const auto& [word, stem] : terms) {
      std::size_t match = folded.find(word);
      if (match == std::string::npos) match = folded.find(stem);
      if (match != std::string::npos) return piece_around(*field, match);
    }
  }
  return document.name;
}

}  // namespace

std::vector<SearchHit> search(const std::vector<SearchDocument>& documents,
                              std::string_view words) {
  const MemoryDatabase database;
  const std::vector<Term> terms = terms_in(database, words);
  database.run(
      "CREATE VIRTUAL TABLE documents USING fts5(name, tags, columns, descriptions, data, "
      "tokenize = 'unicode61 remove_diacritics 2')");
  database.run("BEGIN");
  const Statement insert = database.prepare("INSERT INTO documents VALUES (?, ?, ?, ?, ?)");
  for (const SearchDocument& each : documents) {
    database.bind(insert, {with_humps_apart(each.name), each.tags, with_humps_apart(each.columns),
                           each.descriptions, with_humps_apart(each.data)});
    database.step(insert);
  }

  // BM25 alone lets a short table's column outrank a long one's name.
  const Statement select = database.prepare(
      "SELECT rowid - 1 FROM documents WHERE documents MATCH ?1 "
      "ORDER BY rowid IN (SELECT rowid FROM documents WHERE name MATCH ?1) DESC, "
      "bm25(documents, 16, 8, 4, 2, 1), rowid LIMIT 100");
  database.bind(select, {match_expression(terms)});
  std::vector<SearchHit> hits;
  while (database.step(select)) {
    const auto index = static_cast<std::size_t>(sqlite3_column_int64(select.get(), 0));
    hits.push_back({index, excerpt_of(documents.at(index), terms)});
  }
  return hits;
}

}  // namespace hh

#include "runtime/input/csv/escapes.hpp"

#include <algorithm>
#include <utility>

#include "runtime/base/error.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::csv {
namespace {

// Spark quotes every value that has a quote, so any quote outside quotes opens a field.
class QuoteRewriter {
 public:
  explicit QuoteRewriter(char delimiter) : delimiter_(delimiter) {}

  std::string rewrite(std::string_view text) {
    std::string out;
    for (const char c : text) take(c, out);
    return out;
  }

  bool is_regular() const { return regular_; }
  bool is_outside() const { return state_ == State::outside || state_ == State::closed; }
  EscapesFound found() const { return found_; }

 private:
  enum class State : std::uint8_t { outside, inside, escaping, closed };

  void take(char c, std::string& out) {
    if (state_ == State::escaping) {
      if (c != '\\') out += c == '"' ? '"' : '\\';
      if (c == '\\') found_ = std::max(found_, EscapesFound::backslashes);
      if (c == '"') found_ = EscapesFound::quotes;
      state_ = State::inside;
    } else if (state_ != State::inside) {
      regular_ &= state_ == State::outside || c == delimiter_ || is_line_end(c);
      state_ = c == '"' ? State::inside : State::outside;
    } else if (c == '\\') {
      state_ = State::escaping;
      return;
    } else if (c == '"') {
      state_ = State::closed;
    }
    out += c;
  }

  char delimiter_;
  State state_ = State::outside;
  bool regular_ = true;  // Every closing quote so far has ended its field.
  EscapesFound found_ = EscapesFound::none;
};

}  // namespace

void double_escaped_quotes(Source& source, Spool& spool) {
  source.replace(spool, [&] {
    QuoteRewriter rewriter(',');
    for (std::uint64_t offset = 0; offset < source.size(); offset += mib) {
      spool.append(rewriter.rewrite(source.read(offset, mib).view()));
    }
  });
  source.close();
}

bool may_be_escaped_quote(const Problem& problem) {
  return problem.cause == Cause::TEXT_AFTER_QUOTE || problem.cause == Cause::UNCLOSED_QUOTE ||
         (problem.cause == Cause::FIELD_COUNT && problem.value.find("\\\"") != std::string::npos);
}

bool adopt_escaped_quotes(File& file, EscapesFound needed) {
  if (!std::exchange(file.may_escape_quotes, false)) return false;
  QuoteRewriter trial(file.head.dialect.delimiter);
  for (std::uint64_t offset = 0; offset < file.source.size() && trial.is_regular(); offset += mib) {
    trial.rewrite(file.source.read(offset, mib).view());
  }
  file.source.close();
  file.escaped_quotes = trial.is_regular() && trial.is_outside() && trial.found() >= needed;
  if (file.escaped_quotes) double_escaped_quotes(file.source, file.input.spool());
  return file.escaped_quotes;
}

std::optional<std::string> check_for_escapes(Source& source) {
  constexpr std::size_t none = std::string_view::npos;
  const Bytes start = source.read(0, 4 * mib);
  const std::string_view text = start.view();
  std::size_t first = none;
  bool has_null = false;
  for (std::size_t at = text.find('\\'); at < text.size() - 1; at = text.find('\\', at + 2)) {
    if (text[at + 1] == 'N' && (at == 0 || text[at - 1] == '\t' || is_line_end(text[at - 1]))) {
      has_null = true;
    } else if (escape_letters.find(text[at + 1]) != none) {
      first = std::min(first, at);
    } else {
      return std::nullopt;  // PostgreSQL would have doubled this one.
    }
  }
  if (first == none) return std::nullopt;
  if (!has_null) return R"(\n, \t and \\ are kept as written; --escapes postgres reads them)";
  const std::string_view above = text.substr(0, first);
  const std::string_view before = above.substr(above.find_last_of("\r\n") + 1);
  fail(Code::invalid,
       R"({} line {}, column {}: {} may be an escape, since the file also has \N; pass --escapes )"
       "postgres if PostgreSQL or MySQL wrote it, or --escapes none to keep backslashes as text",
       source.name(), 1 + count_line_ends(above), 1 + std::ranges::count(before, '\t'),
       text.substr(first, 2));
}

}  // namespace hh::csv

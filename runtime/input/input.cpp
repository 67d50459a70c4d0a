#include "runtime/input/input.hpp"

#include <algorithm>
#include <set>

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/dates.hpp"
#include "runtime/input/plan.hpp"

namespace hh {
namespace {

void validate_options(const InputOptions& options) {
  if (options.chunk_size == 0 || options.chunk_size > max_chunk_bytes) {
    fail(Code::invalid, "--chunk-size must be from 1 byte to {} MiB", max_chunk_bytes / mib);
  }
  if (options.delimiter && !csv::can_delimit(*options.delimiter)) {
    fail(Code::invalid, "--delimiter must be an ASCII character other than a quote or a line end");
  }
  if (options.decimal_mark && options.decimal_mark != '.' && options.decimal_mark != ',') {
    fail(Code::invalid, "--decimal-mark must be '.' or ','");
  }
  if (options.header && options.no_header)
    fail(Code::invalid, "pass --header or --no-header, not both");
  const auto too_long = [](const std::string& text) { return text.size() > max_name_bytes; };
  if (options.nulls.size() > csv::max_null_texts || std::ranges::any_of(options.nulls, too_long)) {
    fail(Code::invalid, "--null takes at most {} texts of {} bytes", csv::max_null_texts,
         format_count(max_name_bytes));
  }
  std::set<std::string> names;
  for (const std::string& name : options.columns) {
    if (name.empty() || too_long(name) || !is_utf8(name) || !names.insert(fold_case(name)).second) {
      fail(Code::invalid, "--columns has {}, but names must differ and be 1 to {} bytes of UTF-8",
           in_quotes(name), format_count(max_name_bytes));
    }
  }
}

// The options that bear on the rows. Those left unset add nothing, so new ones keep old digests.
std::string meaning_of(const InputOptions& options) {
  std::string meaning;
  const auto add = [&](std::string_view name, std::string_view value) {
    meaning += fmt::format("{}={}:{};", name, value.size(), value);
  };
  std::set<std::string> types;
  for (const auto& [name, type] : options.types) {
    types.insert(type_name(parse_type(type)) + ' ' + fold_case(name));
  }
  for (const std::string& type : types) add("type", type);
  for (const std::string& null : std::set(options.nulls.begin(), options.nulls.end()))
    add("null", null);
  for (const std::string& name : options.columns) add("column", name);
  if (options.all_text) add("all-text", "");
  if (options.header) add("header", "");
  if (options.no_header) add("no-header", "");
  if (options.no_quotes) add("no-quotes", "");
  if (options.delimiter) add("delimiter", {&*options.delimiter, 1});
  if (options.decimal_mark) add("decimal-mark", {&*options.decimal_mark, 1});
  if (options.skip_lines) add("skip-lines", std::to_string(*options.skip_lines));
  if (!options.encoding.empty()) add("encoding", fold_case(options.encoding));
  if (!options.date_format.empty()) add("date-format", csv::date_pattern(options.date_format));
  return meaning;
}

class CsvInput final : public Input {
 public:
  CsvInput(const std::vector<std::string>& paths, const InputOptions& options,
           const std::optional<Schema>& table)
      : plan_(paths, options, table) {}

  void match(const Schema& table) override {
    plan_.match(table);
    seek({});
  }

  const Schema& schema() const override { return plan_.schema(); }
  Batch sample() override { return plan_.sample(); }
  std::vector<std::string> notes() const override { return plan_.notes(); }
  InputPosition position() const override { return position_; }

  std::uint64_t total_bytes() const override {
    std::uint64_t total = 0;
    for (const csv::File& file : plan_.files()) total += file.data_bytes();
    return total;
  }

  std::optional<Chunk> next() override {
    const InputPosition start = next_row();
    if (start.file == plan_.files().size() || plan_.awaits_revision()) return std::nullopt;
    csv::File& file = plan_.files()[start.file];
    Bytes text = file.read_records(start.offset, start.line, plan_.options().chunk_size);
    position_ = {start.file, start.offset + text.size(),
                 start.line + csv::count_line_ends(text.view())};
    unreported_.emplace(start.file, start.offset);
    return Chunk{start, text.size(), csv::encode(plan_.format_of(file)), std::move(text)};
  }

  void seek(InputPosition position) override {
    position_ = position;
    unreported_.erase(unreported_.lower_bound({position.file, position.offset}), unreported_.end());
  }

  bool accept(InputPosition start, const Message<schema::ChunkReport>& report) override {
    if (start.file >= plan_.files().size()) fail(Code::internal, "a report is for no chunk");
    const bool holds = plan_.accept(start, csv::decode(report.get(), schema().columns.size()));
    unreported_.erase({start.file, start.offset});
    return holds;
  }

  bool confirm() override {
    if (plan_.awaits_revision()) return false;
    if (!unreported_.empty() || next_row().file != plan_.files().size()) {
      fail(Code::internal, "the input cannot be confirmed before every chunk is reported");
    }
    return plan_.confirm();
  }

  void revise() override {
    plan_.revise();
    seek({});
  }

  std::string digest() override {
    std::multiset<std::string> digests;  // Sorted, since the files' order follows their names.
    for (csv::File& file : plan_.files()) {
      digests.insert(file.source.digest());
      file.source.close();
    }
    std::string all = meaning_of(plan_.options());
    for (const std::string& digest : digests) all += digest;
    return sha256_hex(all);
  }

 private:
  // Steps over headers and the ends of files.
  InputPosition next_row() const {
    InputPosition at = position_;
    for (; at.file < plan_.files().size(); at = {at.file + 1}) {
      const csv::File& file = plan_.files()[at.file];
      if (at.offset <= file.head.data_offset) {
        at = {at.file, file.head.data_offset, file.head.lines_before_data};
      }
      if (at.offset < file.source.size()) break;
    }
    return at;
  }

  csv::Plan plan_;
  InputPosition position_;
  std::set<std::pair<std::size_t, std::uint64_t>> unreported_;  // Chunks, by file and offset.
};

}  // namespace

std::unique_ptr<Input> Input::open(const std::vector<std::string>& paths,
                                   const InputOptions& options,
                                   const std::optional<Schema>& table) {
  validate_options(options);
  return std::make_unique<CsvInput>(paths, options, table);
}

}  // namespace hh

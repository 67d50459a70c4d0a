// Reads JSON files twice: for their keys and types, and then into Arrow chunks.
#include <arrow/array/array_nested.h>
#include <arrow/record_batch.h>

#include <set>

#include "runtime/base/text.hpp"
#include "runtime/input/arrow/arrow_rows.hpp"
#include "runtime/input/csv/csv_file.hpp"
#include "runtime/input/json/json_builder.hpp"
#include "runtime/input/json/json_evidence.hpp"
#include "runtime/input/json/json_records.hpp"
#include "runtime/input/matching.hpp"
#include "runtime/input/messages.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh::json {
namespace {

class JsonReader final : public Reader {
 public:
  JsonReader(const InputFiles& files, const InputOptions& options)
      : files_(files), options_(options), spelling_(value_rules(options, "", {}).spelling) {
    for (std::size_t file = 0; file < files.size(); ++file) {
      framings_.push_back(detect_framing(files[file]->source));
      survey(file);
    }
  }

  const Schema& schema() const override { return schema_; }
  std::vector<std::string> notes() const override { return notes_; }

  std::uint64_t total_bytes() const override { return size_of(files_); }

  void match(const Target& target) override {
    ColumnMatcher matcher(target, "the JSON input");
    const std::vector<std::uint16_t> key_of_column = match_keys(target, matcher);
    const std::vector<ColumnRule> rules = column_rules(matcher.names(), options_, target);
    NoteList notes;
    std::vector<Type> types;
    value_rules_.clear();
    column_of_key_.clear();
    for (std::size_t i = 0; i < rules.size(); ++i) {
      const std::string& name = matcher.names()[i];
      const auto inferred = [&](NoteList& about) {
        return evidence_.member(key_of_column[i]).type(name, about);
      };
      types.push_back(rules[i].type ? *rules[i].type : inferred(notes));
      if (takes_new_fields(rules[i], target) && has_rows_ &&
          key_of_column[i] < evidence_.keys().size()) {
        NoteList unwanted;  // Most would be about fields that keep the table's type.
        types.back() = with_new_fields(types.back(), inferred(unwanted));
      }
      value_rules_.push_back(value_rules(options_, name, rules[i]));
    }
    for (const auto& [spelling, key] : evidence_.spellings()) {
      column_of_key_.emplace(spelling,
                             std::ranges::find(key_of_column, key) - key_of_column.begin());
    }
    schema_ = schema_for(target, matcher.names(), types);
    for (const auto& more : {inferred_types_note(schema_, rules), notes.lines()}) {
      notes_.insert(notes_.end(), more.begin(), more.end());
    }
  }

  Batch sample() override {
    constexpr std::size_t most_places = 256;
    const std::size_t places = std::min(marks_.size(), most_places);
    arrow::RecordBatchVector batches;
    for (std::size_t i = 0; i < places; ++i) {
      const InputPosition at = marks_[i * marks_.size() / places];
      const Block block = read_at(at, places == marks_.size() ? survey_bytes : 16 * kib);
      if (block.text.size() <= mib) batches.push_back(build(at, block, [](auto&&...) {}));
      files_[at.file]->source.close();
    }
    return concatenate(batches, schema_);
  }

  std::optional<Chunk> read(InputPosition& at, const Reject& reject) override {
    while (at.file < files_.size() && at.offset == files_[at.file]->source.size())
      at = {at.file + 1};
    if (at.file == files_.size()) return std::nullopt;
    const InputPosition start = at;
    const Block block = read_at(at, std::min(options_.chunk_size, most_bytes_for_arrow_chunk));
    Chunk chunk = arrow_chunk(start, block.text.size(), {build(at, block, reject)}, schema_);
    if (chunk.text.size() > max_chunk_bytes) {
      fail(Code::invalid, "{} line {}: the row is over the limit of {} MiB once it is in columns",
           files_[at.file]->source.name(), at.line + 1, max_chunk_bytes / mib);
    }
    csv::advance(at, block.text);
    return chunk;
  }

 private:
  static constexpr std::size_t survey_bytes = 64 * kib;

  // A missing key takes room too, so wide tables get fewer rows at a time.
  Block read_at(InputPosition at, std::size_t size) {
    constexpr std::size_t most_values = 2'000'000;
    std::size_t leaves = 1;
    for (const Column& column : schema_.columns) leaves += column.type.leaves();
    Source& source = files_[at.file]->source;
    Block block = read_block(source, framings_[at.file], at, size, most_values / leaves);
    unwrap_records(block, options_.records, source, at);
    return block;
  }

  void survey(std::size_t index) {
    InputFile& file = *files_[index];
    const NameIndex earlier_keys(evidence_.keys());
    std::size_t rows = 0;
    std::string wrapped;
    Reject reject;
    if (!options_.rejects.empty()) reject = [](auto&&...) {};
    for (InputPosition at{index}; at.offset < file.source.size();) {
      const Block block = read_at(at, survey_bytes);
      marks_.push_back(at);
      visit_rows(at, block, reject, [&](const Node& row) {
        evidence_.add_row(row, spelling_, earlier_keys);
        if (++rows == 1) wrapped = wrapped_records_key(row);
        return std::optional<Misfit>();
      });
      if (evidence_.keys().size() > max_columns) {
        fail(Code::invalid, "{}: the rows have more keys than the limit of {} columns",
             file.source.name(), format_count(max_columns));
      }
      csv::advance(at, block.text);
    }
    file.source.close();
    if (rows == 1 && !wrapped.empty() && wrapper_doubt_.empty()) {
      wrapper_doubt_ = wrapper_message(file.source, wrapped);
    }
  }

  // For each column, its key. None if there is not one key, as in an empty array.
  std::vector<std::uint16_t> match_keys(const Target& target, ColumnMatcher& matcher) {
    const std::string place =
        files_[0]->source.name() + (files_.size() > 1 ? " and the other JSON files" : "");
    notes_.clear();
    if (!has_rows_ && target.table && total_bytes() > 0) return {};
    if (evidence_.keys().empty()) {
      fail(Code::invalid, "{} is empty: it has no JSON object with a key to name a column", place);
    }
    // A table that has the object's keys as its columns shows that the object is a row.
    const auto is_column = [&](const auto& key) { return matcher.index().find(key).has_value(); };
    if (options_.records.empty() && !wrapper_doubt_.empty() &&
        !std::ranges::all_of(evidence_.keys(), is_column)) {
      throw Error(Code::invalid, wrapper_doubt_);
    }
    try {
      std::vector<std::string> given = given_names(evidence_.keys(), options_);
      // An overwrite with no new key keeps the table's columns, since any key may be left out.
      if (target.takes_new_columns() && !std::ranges::all_of(given, is_column))
        matcher.add_new(given);
      if (options_.columns.empty()) notes_ = rename_notes(evidence_.keys(), given);
      add_absent_keys(matcher, given);
      return matcher.fields_of(given);
    } catch (const Error& error) {
      throw error.within(place);
    }
  }

  // Programs leave out a key that has no value, so a small file may lack it in every row.
  void add_absent_keys(const ColumnMatcher& matcher, std::vector<std::string>& given) {
    std::set<std::optional<std::size_t>> present;
    for (const std::string& key : given) present.insert(matcher.index().find(key));
    NoteList absent;
    for (std::size_t column = 0; column < matcher.names().size(); ++column) {
      if (present.contains(column)) continue;
      given.push_back(matcher.names()[column]);
      absent.add("no row has this key, so it is NULL", "column " + in_quotes(given.back()));
    }
    std::ranges::move(absent.lines(), std::back_inserter(notes_));
  }

  // `visit` takes each object and says whether it fits. Any other row is rejected, or an error.
  template <class Visit>
  void visit_rows(InputPosition at, const Block& block, const Reject& reject, Visit visit) {
    const char* counted = block.text.data();
    for (const std::string_view row : block.rows) {
      std::optional<Fault> fault = document_.parse(row);
      if (!fault && document_.root().form != Node::Form::object) {
        fault = {0, in_quotes(row.substr(0, 40)) +
                        R"( is not an object; write rows as {"name": value})"};
      }
      has_rows_ |= !fault;
      if (const auto misfit = fault ? std::nullopt : visit(document_.root())) {
        fault = {document_.offset_of(*misfit->value), misfit->message, misfit->column};
      }
      if (!fault) continue;
      at.line += csv::count_line_ends({counted, row.data()});
      at.offset += static_cast<std::uint64_t>(row.data() - std::exchange(counted, row.data()));
      const std::string reason = fmt::format(
          "{} line {}{}: {}", files_[at.file]->source.name(),
          at.line + 1 + csv::count_line_ends(row.substr(0, fault->offset)),
          fault->column.empty() ? "" : ", column " + in_quotes(fault->column), fault->message);
      if (!reject) fail(Code::invalid, "{}{}", reason, csv::rejects_advice());
      // On one line, so that the rejects are JSON Lines.
      reject(at, framings_[at.file] == Framing::lines ? std::string(row) : without_spaces(row),
             reason);
    }
  }

  Batch build(InputPosition at, const Block& block, const Reject& reject) {
    Builder builder(schema_, value_rules_, column_of_key_);
    std::vector<std::uint32_t> good;
    std::uint32_t rows = 0;
    visit_rows(at, block, reject, [&](const Node& row) {
      auto misfit = builder.append(row);
      if (misfit && !reject && misfit->rules->rule.provisional)
        throw Outgrown{misfit->rules->column};
      if (!misfit) good.push_back(rows);
      ++rows;
      return misfit;
    });
    const Batch all =
        arrow::RecordBatch::Make(to_arrow(schema_), rows, builder.finish()->data()->child_data);
    return good.size() == rows ? all : take_rows(all, good);
  }

  InputFiles files_;
  const InputOptions& options_;
  csv::Spelling spelling_;
  Document document_;

  std::vector<Framing> framings_;
  std::vector<InputPosition> marks_;  // Starts of rows, evenly spread.
  Evidence evidence_;
  bool has_rows_ = false;
  std::string wrapper_doubt_;  // The error for a file whose one object may only wrap the rows.

  Schema schema_;
  std::vector<ValueRules> value_rules_;
  std::map<std::string, std::size_t, std::less<>> column_of_key_;
  std::vector<std::string> notes_;
};

}  // namespace
}  // namespace hh::json

std::unique_ptr<hh::Reader> hh::make_json_reader(const InputFiles& files,
                                                 const InputOptions& options) {
  return std::make_unique<json::JsonReader>(files, options);
}

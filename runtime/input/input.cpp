#include "runtime/input/input.hpp"

#include <algorithm>
#include <deque>
#include <set>

#include "runtime/base/checksum.hpp"
#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/input/arrow/arrow_rows.hpp"
#include "runtime/input/csv/rejects.hpp"
#include "runtime/input/format.hpp"
#include "runtime/input/names.hpp"
#include "runtime/input/note_list.hpp"
#include "runtime/input/partitions.hpp"
#include "runtime/input/reader.hpp"
#include "runtime/input/source/compression.hpp"
#include "runtime/input/source/encoding.hpp"
#include "runtime/input/source/paths.hpp"
#include "runtime/input/values/dates.hpp"

namespace hh {
namespace {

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
  if (options.skip_blank_lines) add("skip-blank-lines", "");
  if (options.no_quotes) add("no-quotes", "");
  if (options.delimiter) add("delimiter", {&*options.delimiter, 1});
  if (options.decimal_mark) add("decimal-mark", {&*options.decimal_mark, 1});
  if (options.skip_lines) add("skip-lines", std::to_string(*options.skip_lines));
  if (!options.encoding.empty()) add("encoding", fold_case(options.encoding));
  if (!options.date_format.empty()) add("date-format", csv::date_pattern(options.date_format));
  if (!options.escapes.empty()) add("escapes", options.escapes);
  if (!options.records.empty()) add("records", options.records);
  if (!options.sheet.empty()) add("sheet", fold_case(options.sheet));
  return meaning;
}

void add_file_notes(const InputFile& file, const InputOptions& options, NoteList& notes) {
  if (file.sheet) {
    for (const std::string& note : file.sheet->notes) notes.add(note, file.source.name());
  }
  if (!file.encoding.empty() && !names_utf8(file.encoding) && file.encoding != options.encoding) {
    notes.add(fmt::format("read as {}; --encoding overrides", file.encoding), file.source.name());
  }
}

// Files of one family share a reader. The one whose files say most about types comes first, and the
// others are matched to its columns as if they were appended.
class FileInput final : public Input {
 public:
  FileInput(const std::vector<std::string>& paths, InputOptions options, const Target& target)
      : options_(std::move(options)), target_(target) {
    std::vector<std::string> expanded = expand_paths(paths);
    if (!options_.rejects.empty()) check_rejects_path(options_.rejects, expanded);
    InputFiles columnar;
    InputFiles json;
    InputFiles csv;
    for (std::string& path : expanded) {
      for (Source& source : unpack(Source(std::move(path), spool_), spool_)) {
        check_room_for_file(files_.size());
        files_.emplace_back(std::move(source), options_, spool_);
      }
    }
    for (InputFile& file : files_) {
      InputFiles& text = file.kind == FileKind::json ? json : csv;
      (file.kind > FileKind::json ? columnar : text).push_back(&file);
    }
    add_reader(make_columnar_reader, columnar);
    add_reader(make_json_reader, json);
    add_reader(make_csv_reader, csv);
    match_readers();
  }

  void match(const Target& target) override {
    target_ = target;
    match_readers();
  }

  const Schema& schema() const override { return readers_.front()->schema(); }
  InputPosition position() const override { return position_; }
  std::uint64_t rejected_rows() const override { return rejects_.count(); }

  Batch sample() override {
    arrow::RecordBatchVector samples;
    for (const auto& reader : readers_) samples.push_back(reader->sample());
    return concatenate(samples, schema());
  }

  std::uint64_t total_bytes() const override {
    std::uint64_t total = 0;
    for (const auto& reader : readers_) total += reader->total_bytes();
    return total;
  }

  std::optional<Chunk> next() override try {
    for (std::size_t index = position_.reader; index < readers_.size() && !outgrown_; ++index) {
      Reject reject;
      if (!options_.rejects.empty()) {
        reject = [&](InputPosition start, std::string_view row, const std::string& reason) {
          start.reader = index;
          rejects_.add(start, row, reason);
        };
      }
      if (std::optional<Chunk> chunk = readers_[index]->read(position_, reject)) {
        position_.reader = chunk->start.reader = index;
        unreported_.insert(chunk->start);
        return chunk;
      }
      position_ = {.reader = index + 1};
    }
    return std::nullopt;
  } catch (const Outgrown& outgrown) {
    give_way(outgrown);
    return std::nullopt;
  }

  void seek(InputPosition position) override {
    position_ = position;
    unreported_.erase(unreported_.lower_bound(position), unreported_.end());
  }

  bool accept(InputPosition start, const Message<schema::ChunkReport>& report) override try {
    const bool holds = readers_.at(start.reader)->accept(start, report.get());
    unreported_.erase(start);
    return holds;
  } catch (const Outgrown& outgrown) {
    give_way(outgrown);
    return false;
  }

  // CSV, the only family with guesses, is always last.
  bool confirm() override {
    if (outgrown_ || readers_.back()->awaits_revision()) return false;
    if (!unreported_.empty() || position_.reader != readers_.size()) {
      fail(Code::internal, "the input cannot be confirmed before every chunk is reported");
    }
    return readers_.back()->confirm();
  }

  void revise() override {
    if (outgrown_) return match_readers();
    readers_.back()->revise();
    start_afresh();
  }

  std::string digest() override {
    std::multiset<std::string> digests;  // Sorted, since the files' order follows their names.
    for (InputFile& file : files_) {
      std::string digest = file.source.digest();
      for (const auto& [column, text] : folder_values(file.source.path())) {
        digest += sha256_hex(text ? column + '=' + *text : column);
      }
      digests.insert(std::move(digest));
      file.source.close();
    }
    std::string all = meaning_of(options_);
    for (const std::string& digest : digests) all += digest;
    return sha256_hex(all);
  }

  std::vector<std::string> formats() const override {
    std::set<std::string> names;
    for (const InputFile& file : files_) names.insert(file.format_name());
    return {names.begin(), names.end()};
  }

  void save_rejects() override {
    if (!options_.rejects.empty()) rejects_.save(options_.rejects);
  }

  Notation notation() const override { return readers_.back()->notation(); }

  std::vector<std::string> notes() const override {
    NoteList about_files;
    for (const InputFile& file : files_) add_file_notes(file, options_, about_files);
    std::vector<std::string> notes = about_files.lines();
    for (const auto& reader : readers_)
      std::ranges::move(reader->notes(), std::back_inserter(notes));
    for (const std::string& reason : rejects_.first_reasons())
      notes.push_back("rejected: " + reason);
    if (const std::uint64_t more = rejects_.count() - rejects_.first_reasons().size()) {
      notes.push_back(fmt::format("rejected: {} more", format_count(more)));
    }
    return notes;
  }

 private:
  void add_reader(MakeReader make, const InputFiles& files) {
    if (!files.empty()) readers_.push_back(with_folder_columns(make, files, options_));
  }

  void give_way(const Outgrown& outgrown) {
    target_.outgrown.insert(outgrown.column);
    outgrown_ = true;
  }

  void match_readers() {
    outgrown_ = false;
    readers_.front()->match(target_);
    const Target others{.table = schema(),
                        .name = target_.table && !target_.overwrite ? target_.name : "",
                        .keys = target_.keys,
                        .notation = target_.notation};
    for (std::size_t i = 1; i < readers_.size(); ++i) readers_[i]->match(others);
    start_afresh();
  }

  void start_afresh() {
    rejects_ = {};
    position_ = {};
    unreported_.clear();
  }

  const InputOptions options_;
  Target target_;
  bool outgrown_ = false;  // `target_` has changed since the readers were matched.
  Spool spool_;
  std::deque<InputFile> files_;
  std::vector<std::unique_ptr<Reader>> readers_;
  Rejects rejects_;
  InputPosition position_;
  std::set<InputPosition> unreported_;  // The starts of chunks.
};

}  // namespace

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
  if (!std::set<std::string>{"", "spark", "postgres", "none"}.contains(options.escapes)) {
    fail(Code::invalid, "--escapes must be spark, postgres or none");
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

std::unique_ptr<Input> Input::open(const std::vector<std::string>& paths,
                                   const InputOptions& options, const Target& target) {
  validate_options(options);
  return std::make_unique<FileInput>(paths, options, target);
}

}  // namespace hh

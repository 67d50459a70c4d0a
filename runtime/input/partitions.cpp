#include "runtime/input/partitions.hpp"

#include <arrow/array/builder_binary.h>
#include <arrow/array/util.h>
#include <arrow/compute/cast.h>
#include <arrow/record_batch.h>
#include <arrow/util/uri.h>

#include <algorithm>
#include <filesystem>
#include <map>

#include "runtime/base/text.hpp"
#include "runtime/input/arrow/arrow_rows.hpp"
#include "runtime/input/arrow/conversion.hpp"
#include "runtime/input/arrow/foreign_types.hpp"
#include "runtime/input/matching.hpp"
#include "runtime/input/segregate.hpp"
#include "runtime/model/types/take_rows.hpp"

namespace hh {
namespace {

struct FolderColumn {
  std::string name;
  std::shared_ptr<arrow::Array> texts;   // One for each file.
  std::shared_ptr<arrow::Array> values;  // The same in the column's type.
};

// The first type that writes every value as it is, so month=01 and country=NA stay text.
Type type_of_folder_texts(const arrow::Array& texts) {
  if (texts.null_count() == texts.length()) return {Kind::string};
  for (const auto& type : {arrow::int64(), arrow::boolean(), arrow::date32(),
                           arrow::timestamp(arrow::TimeUnit::SECOND)}) {
    const auto values = arrow::compute::Cast(texts, type);
    if (values.ok() && unwrap(arrow::compute::Cast(**values, arrow::utf8()))->Equals(texts)) {
      return nearest_type(*type);
    }
  }
  return {Kind::string};
}

FolderColumn folder_column(const std::string& name, const InputFiles& files) {
  arrow::StringBuilder texts;
  for (const InputFile* file : files) {
    const std::vector<FolderValue> values = folder_values(file->source.path());
    const auto is_named = [&](const auto& each) {
      return fold_case(each.column) == fold_case(name);
    };
    if (const auto count = std::ranges::count_if(values, is_named); count != 1) {
      fail(Code::invalid,
           "{} lies in {} folders that give {} a value, and every file needs one; move it, or name "
           "the files from inside such a folder",
           file->source.name(), count, in_quotes(name));
    }
    const auto& text = std::ranges::find_if(values, is_named)->text;
    check(text ? texts.Append(*text) : texts.AppendNull());
  }
  return {name, unwrap(texts.Finish())};
}

// Some writers keep a folder's column in the files too. The first file speaks for all.
NameIndex columns_within(MakeReader make, InputFile& first, InputOptions options) {
  first.source.digest();  // Copies would share an unfinished one.
  first.source.close();
  InputFile file = first;  // A reader may rewrite its files.
  options.types.clear();
  options.all_text = true;
  std::vector<std::string> names;
  try {
    const auto reader = make({&file}, options);
    reader->match({});
    for (const Column& column : reader->schema().columns) names.push_back(column.name);
  } catch (const Error& error) {
    if (error.code() != Code::invalid) throw;  // The reader of all files reports it, if it matters.
  }
  return NameIndex(names);
}

// Turns another reader's chunks into rows, adds the folders' columns, and sends them as Arrow.
class PartitionedReader final : public Reader {
 public:
  PartitionedReader(MakeReader make, InputFiles files, const InputOptions& options,
                    const std::vector<std::string>& names)
      : files_(std::move(files)), options_(options), inner_options_(options), index_(names) {
    for (const std::string& name : names) folders_.push_back(folder_column(name, files_));
    std::erase_if(inner_options_.types,
                  [&](const auto& entry) { return index_.find(entry.first).has_value(); });
    inner_options_.chunk_size = std::min(options.chunk_size, 2 * mib);  // The rows will grow.
    inner_ = make(files_, inner_options_);
  }

  const Schema& schema() const override { return schema_; }
  std::uint64_t total_bytes() const override { return inner_->total_bytes(); }
  Notation notation() const override { return inner_->notation(); }
  bool awaits_revision() const override { return inner_->awaits_revision(); }
  bool confirm() override { return inner_->confirm(); }

  void match(const Target& target) override {
    target_ = target;
    Target rest = target;
    if (rest.table) {
      std::erase_if(rest.table->columns,
                    [&](const Column& column) { return index_.find(column.name).has_value(); });
    }
    inner_->match(rest);
    place_columns();
  }

  void revise() override {
    inner_->revise();
    place_columns();
  }

  std::vector<std::string> notes() const override {
    NoteList about_folders;
    for (const FolderColumn& folder : folders_) {
      about_folders.add("read from the names of folders", "column " + in_quotes(folder.name));
    }
    std::vector<std::string> notes = about_folders.lines();
    std::ranges::move(inner_->notes(), std::back_inserter(notes));
    return notes;
  }

  // From the starts of files, each in proportion to its size.
  Batch sample() override {
    constexpr std::uint64_t places = 64;
    constexpr std::uint64_t rows_per_place = 512;
    const std::uint64_t total = std::max<std::uint64_t>(size_of(files_), 1);
    arrow::RecordBatchVector batches;
    for (std::uint64_t file = 0, bytes = 0, taken = 0; file < files_.size(); ++file) {
      bytes += files_[file]->source.size();
      const std::uint64_t due = (bytes * places + total - 1) / total;
      const std::uint64_t share = due - std::exchange(taken, due);
      if (share == 0) continue;
      InputPosition at{file};
      const auto chunk = inner_->read(at, [](auto&&...) {});
      files_[file]->source.close();
      if (!chunk || chunk->start.file != file) continue;
      for (const Batch& rows : rows_of(*chunk)) {
        const auto count = std::min<std::uint64_t>(rows->num_rows(), share * rows_per_place);
        batches.push_back(take_rows(rows, every_row(count)));
      }
    }
    return concatenate(batches, schema_);
  }

  std::optional<Chunk> read(InputPosition& at, const Reject& reject) override {
    const auto chunk = inner_->read(at, reject);
    if (!chunk) return std::nullopt;
    return arrow_chunk(chunk->start, chunk->input_bytes, rows_of(*chunk), schema_);
  }

  // The node saw only Arrow, so the report that counts is the one that was made here.
  bool accept(InputPosition start, schema::ChunkReport::Reader /*report*/) override {
    return inner_->accept(start, reports_.at({start.file, start.offset}).get());
  }

 private:
  void place_columns() {
    const std::vector<Column>& own = inner_->schema().columns;
    std::vector<std::string> given;
    for (const Column& column : own) {
      if (index_.find(column.name)) {
        fail(Code::invalid,
             "column {} is in some files, and in the folders' names for others; "
             "publish the two kinds one after the other",
             in_quotes(column.name));
      }
      given.push_back(column.name);
    }
    for (const FolderColumn& folder : folders_) given.push_back(folder.name);
    ColumnMatcher matcher(target_, files_[0]->source.name());
    if (target_.takes_new_columns()) matcher.add_new(given_names(given, {}));
    for (const FolderColumn& folder : folders_) {
      if (matcher.index().find(folder.name)) continue;
      fail(Code::invalid,
           "{}: a folder's name gives {} a value, but the table has no such column; --add-columns "
           "adds it, and naming the files from inside that folder leaves it out",
           files_[0]->source.name(), in_quotes(folder.name));
    }
    field_of_column_ = matcher.fields_of(given);
    const std::vector<ColumnRule> rules = column_rules(matcher.names(), options_, target_);
    std::vector<Type> types;
    for (std::size_t i = 0; i < rules.size(); ++i) {
      const std::size_t field = field_of_column_[i];
      types.push_back(field < own.size() ? own[field].type
                                         : settle(folders_[field - own.size()], rules[i]));
    }
    schema_ = schema_for(target_, matcher.names(), types);
  }

  Type settle(FolderColumn& folder, const ColumnRule& rule) const {
    Type type = rule.type ? *rule.type : type_of_folder_texts(*folder.texts);
    try {
      folder.values = convert(folder.texts, type, value_rules(options_, folder.name, rule));
    } catch (const Error& error) {
      if (rule.provisional) return settle(folder, {});
      throw error.within("the folders that name column " + in_quotes(folder.name));
    }
    return type;
  }

  // None if the chunk is bad; accept() then says why.
  arrow::RecordBatchVector rows_of(const Chunk& chunk) {
    const std::uint16_t only_writer = 0;
    Segregated parsed =
        segregate(chunk.format.get(), chunk.text, Layout{inner_->schema()}, {&only_writer, 1});
    reports_.insert_or_assign({chunk.start.file, chunk.start.offset}, std::move(parsed.report));
    if (parsed.writers.empty()) return {};
    const arrow::RecordBatch& rows = *parsed.writers[0].rows;
    arrow::ArrayVector fields = rows.columns();
    for (const FolderColumn& folder : folders_) {
      const auto value = unwrap(folder.values->GetScalar(chunk.start.file));
      fields.push_back(unwrap(arrow::MakeArrayFromScalar(*value, rows.num_rows())));
    }
    arrow::ArrayVector columns;
    for (const std::uint16_t field : field_of_column_) columns.push_back(fields[field]);
    return {arrow::RecordBatch::Make(to_arrow(schema_), rows.num_rows(), std::move(columns))};
  }

  InputFiles files_;
  const InputOptions& options_;
  InputOptions inner_options_;
  NameIndex index_;  // Of `folders_`.
  std::vector<FolderColumn> folders_;
  std::unique_ptr<Reader> inner_;

  Target target_;
  Schema schema_;
  std::vector<std::uint16_t> field_of_column_;  // The files' own fields, and then the folders'.
  std::map<std::pair<std::size_t, std::uint64_t>, Message<schema::ChunkReport>> reports_;
};

}  // namespace

std::vector<FolderValue> folder_values(const std::string& path) {
  std::vector<FolderValue> values;
  for (const auto& folder : std::filesystem::path(path).lexically_normal().parent_path()) {
    const std::string_view name = folder.native();
    const std::size_t equals = name.find('=');
    if (equals == 0 || equals == std::string_view::npos) continue;
    FolderValue& value = values.emplace_back();
    value.column = arrow::util::UriUnescape(name.substr(0, equals));
    const std::string_view text = name.substr(equals + 1);
    if (text != "__HIVE_DEFAULT_PARTITION__") value.text = arrow::util::UriUnescape(text);
  }
  return values;
}

std::unique_ptr<Reader> with_folder_columns(MakeReader make, const InputFiles& files,
                                            const InputOptions& options) {
  std::vector<std::string> names;
  for (const InputFile* file : files) {
    for (const FolderValue& value : folder_values(file->source.path())) {
      const auto same = [&](const auto& name) {
        return fold_case(name) == fold_case(value.column);
      };
      if (std::ranges::none_of(names, same)) names.push_back(value.column);
    }
  }
  if (!names.empty()) {
    const NameIndex within = columns_within(make, *files[0], options);
    std::erase_if(names, [&](const std::string& name) { return within.find(name).has_value(); });
  }
  if (names.empty()) return make(files, options);
  return std::make_unique<PartitionedReader>(make, files, options, names);
}

}  // namespace hh

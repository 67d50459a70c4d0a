#include "runtime/parquet/nested_reader.hpp"

#include <arrow/array/data.h>
#include <arrow/type.h>
#include <arrow/util/bit_util.h>
#include <parquet/column_reader.h>

#include <vector>

#include "runtime/parquet/chunk_reader.hpp"
#include "runtime/parquet/leaf_levels.hpp"
#include "runtime/parquet/page_walker.hpp"

namespace hh {
namespace {

// The pages of a nested column's leaf that hold `rows`. It decompresses all of them at once,
// because only their levels say how many values those rows have.
class LeafPages final : public ValuePages {
 public:
  LeafPages(const ChunkIndex& leaf, Depth depth, Positions rows, const VerifiedBytes& bytes);

  std::optional<PageValues> next() override;

  const LeafLevels& levels() const { return levels_; }  // Of `rows` alone.

 private:
  struct Page {
    ByteWriter bytes;
    PageValues values;
    std::vector<std::uint32_t> wanted;
  };

  void add_page(const PageLocation& location, Positions rows, std::uint32_t rows_done);

  LeafLevels levels_;
  std::vector<Page> pages_;
  std::size_t next_page_ = 0;
};

// The slots of the Arrow array at one place on the way to a leaf.
struct Slots {
  std::uint32_t count = 0;
  std::uint32_t nulls = 0;
  std::shared_ptr<arrow::Buffer> validity;  // Null if there are no nulls.
};

// `depth` is that of the array's values that are not NULL.
Slots slots_at(Depth depth, const LeafLevels& levels);

// Levels that can only be 0 are not stored.
std::vector<std::int16_t> decode_leaf_levels(ByteReader& page, std::uint32_t count,
                                             std::int16_t most) {
  std::vector<std::int16_t> levels(count);
  if (most == 0) return levels;
  const std::string_view rest = ByteReader(page).take(page.left());
  parquet::LevelDecoder decoder;
  page.take(decoder.SetData(parquet::Encoding::RLE, most, static_cast<int>(count),
                            reinterpret_cast<const std::uint8_t*>(rest.data()),
                            static_cast<std::int32_t>(rest.size())));
  if (std::cmp_not_equal(decoder.Decode(static_cast<int>(count), levels.data()), count)) {
    fail(Code::corrupt, "a page has too few levels");
  }
  return levels;
}

LeafPages::LeafPages(const ChunkIndex& leaf, Depth depth, Positions rows,
                     const VerifiedBytes& bytes)
    : ValuePages(leaf, rows, bytes), levels_{depth} {
  std::uint32_t done = 0;
  for (const PageLocation& page : leaf.pages) {
    const std::uint32_t count = rows_in_page(page, rows, done);
    if (count > 0) add_page(page, rows, done);
    done += count;
  }
  Slots slots = slots_at(depth, levels_);
  slots_ = slots.count;
  validity_ = std::move(slots.validity);
}

void LeafPages::add_page(const PageLocation& location, Positions rows, std::uint32_t rows_done) {
  Page page;
  page.values = open(location.bytes, page.bytes);
  const std::uint32_t entries = page.values.count;
  if (entries == 0 || entries > max_leaf_entries) refuse_page(location);
  const Depth depth = levels_.depth;
  const auto repetitions = decode_leaf_levels(page.values.bytes, entries, depth.repetition);
  const auto definitions = decode_leaf_levels(page.values.bytes, entries, depth.definition);
  if (repetitions[0] != 0 || std::ranges::count(repetitions, 0) != location.rows) {
    refuse_page(location);
  }

  std::uint32_t row = location.first_row;
  std::uint32_t values = 0;
  bool wanted = false;
  for (std::uint32_t i = 0; i < entries; ++i) {
    if (repetitions[i] == 0) {
      wanted = rows_done < rows.size && rows[rows_done] == row;
      rows_done += wanted;
      ++row;
    }
    const bool has_value = definitions[i] == depth.definition;
    if (wanted) {
      levels_.repetitions.push_back(repetitions[i]);
      levels_.definitions.push_back(definitions[i]);
      if (has_value) page.wanted.push_back(values);
    }
    values += has_value;
  }
  if (page.wanted.empty()) return;
  page.values.count = values;
  if (page.wanted.size() == values) page.wanted = std::vector<std::uint32_t>();
  pages_.push_back(std::move(page));
}

std::optional<PageValues> LeafPages::next() {
  if (next_page_ > 0) pages_[next_page_ - 1] = {};
  if (next_page_ == pages_.size()) return std::nullopt;
  Page& page = pages_[next_page_++];
  page.values.wanted =
      page.wanted.empty() ? Positions{page.values.count} : Positions::of(page.wanted);
  return page.values;
}

Slots slots_at(Depth depth, const LeafLevels& levels) {
  Slots slots{.validity = unwrap(arrow::AllocateEmptyBitmap(std::ssize(levels.definitions)))};
  std::uint8_t* valid = slots.validity->mutable_data();
  for (std::size_t i = 0; i < levels.definitions.size(); ++i) {
    if (!depth.starts_slot(levels.definitions[i], levels.repetitions[i])) continue;
    if (levels.definitions[i] >= depth.definition) {
      arrow::bit_util::SetBit(valid, slots.count);
    } else {
      ++slots.nulls;
    }
    ++slots.count;
  }
  if (slots.nulls == 0) slots.validity = nullptr;
  return slots;
}

// Where each of the `lists` at `depth` starts among their elements, and where the last ends.
std::shared_ptr<arrow::Buffer> list_offsets(Depth depth, std::uint32_t lists,
                                            const LeafLevels& levels) {
  std::shared_ptr<arrow::Buffer> buffer =
      unwrap(arrow::AllocateBuffer((std::int64_t{lists} + 1) * sizeof(std::int32_t)));
  auto* out = buffer->mutable_data_as<std::int32_t>();
  const Depth inside = depth.inside_list();
  std::int32_t elements = 0;
  for (std::size_t i = 0; i < levels.definitions.size(); ++i) {
    if (depth.starts_slot(levels.definitions[i], levels.repetitions[i])) *out++ = elements;
    elements += inside.starts_slot(levels.definitions[i], levels.repetitions[i]);
  }
  *out = elements;
  return buffer;
}

void require_length(const arrow::ArrayData& array, std::int64_t length) {
  if (array.length != length) fail(Code::corrupt, "the leaves of a nested column disagree");
}

// Every leaf below a list or struct describes it, so each is built from the last leaf read.
class NestedReader {
 public:
  using Array = std::shared_ptr<arrow::ArrayData>;

  NestedReader(const ChunkIndex& chunk, Positions rows, const VerifiedBytes& bytes)
      : next_leaf_(chunk.leaves.begin()), rows_(rows), bytes_(bytes) {}

  // `depth` is that of the values that are not NULL.
  Array read(Type type, const std::shared_ptr<arrow::DataType>& arrow_type, Depth depth) {
    if (!is_nested(type))
      return decoded(read_values(leaf_.emplace(*next_leaf_++, depth, rows_, bytes_)));
    const bool repeats = type.kind != Kind::structure;
    const auto& parent = type.kind == Kind::map ? arrow_type->field(0)->type() : arrow_type;
    const Depth inside = repeats ? depth.inside_list() : depth;
    arrow::ArrayDataVector children;
    for (const NestedField& field : type.fields()) {
      const std::size_t i = children.size();
      children.push_back(read(field.type, parent->field(static_cast<int>(i))->type(),
                              inside.past_null(field_is_nullable(type, i))));
      require_length(*children.front(), children.back()->length);
    }
    if (type.kind == Kind::map) {
      children = {arrow::ArrayData::Make(parent, children[0]->length, {nullptr}, children, 0)};
    }
    const Slots slots = slots_at(depth, leaf_->levels());
    arrow::BufferVector buffers{slots.validity};
    if (repeats) buffers.push_back(list_offsets(depth, slots.count, leaf_->levels()));
    return arrow::ArrayData::Make(arrow_type, slots.count, std::move(buffers), std::move(children),
                                  slots.nulls);
  }

 private:
  std::vector<ChunkIndex>::const_iterator next_leaf_;
  Positions rows_;
  const VerifiedBytes& bytes_;
  std::optional<LeafPages> leaf_;
};

}  // namespace

std::shared_ptr<arrow::ArrayData> read_nested(const ChunkIndex& chunk, Positions rows,
                                              const VerifiedBytes& bytes) {
  auto column = NestedReader(chunk, rows, bytes)
                    .read(chunk.type, to_arrow(chunk.type), Depth{}.past_null(true));
  require_length(*column, rows.size);
  return column;
}

}  // namespace hh

#include "runtime/parquet/nested_reader.hpp"

#include <arrow/array/data.h>
#include <arrow/type.h>

#include "runtime/parquet/chunk_reader.hpp"
#include "runtime/parquet/leaf_pages.hpp"

namespace hh {
namespace {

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
    if (!is_nested(type)) return read_values(leaf_.emplace(*next_leaf_++, depth, rows_, bytes_));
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

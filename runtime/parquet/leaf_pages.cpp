#include "runtime/parquet/leaf_pages.hpp"

#include <arrow/util/bit_util.h>
#include <parquet/column_reader.h>

namespace hh {
namespace {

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

}  // namespace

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

}  // namespace hh

#include "runtime/input/csv/column_builder.hpp"

#include <arrow/array/data.h>
#include <arrow/array/util.h>

#include <cstring>
#include <type_traits>

#include "runtime/input/csv/examine.hpp"
#include "runtime/input/csv/plain_readers.hpp"
#include "runtime/input/json/json_builder.hpp"
#include "runtime/input/values/values.hpp"

namespace hh::csv {
namespace {

std::size_t stored_size(Kind kind) {
  switch (kind) {
    case Kind::boolean:
      return 1;
    case Kind::decimal:
      return sizeof(Int128);
    case Kind::int64:
    case Kind::float64:
    case Kind::timestamp:
    case Kind::timestamptz:
    case Kind::time:
      return 8;
    default:
      return 4;
  }
}

bool is_in_quotes(std::string_view written) {
  return *written.data() == '"' && written.size() >= 2 && written.back() == '"';
}

std::string_view inside_quotes(std::string_view written) {
  return {written.data() + 1, written.size() - 2};
}

// The inner loop, which calls nothing and so keeps all it needs in registers. Returns how many
// values it read before the first that is not plain.
template <class Stored, class ReadPlain>
[[gnu::noinline, gnu::flatten]] std::size_t read_run(GridColumn values,
                                                     std::span<const std::uint32_t> rows,
                                                     ReadPlain read_plain, Stored* out,
                                                     Shapes& seen) {
  Shapes all = 0;
  std::size_t done = 0;
  for (; done < rows.size(); ++done) {
    Stored value{};
    const Shapes shapes = read_plain(values[rows[done]], value);
    if (shapes == 0) [[unlikely]]
      break;
    out[done] = value;
    all |= shapes;
  }
  seen |= all;
  return done;
}

// Whether a sheet or --date-format may give another meaning to what the plain readers take.
bool overrides_plain_values(const Spelling& spelling, const Type& type) {
  if (spelling.typed_cells) return true;
  const std::string& pattern = spelling.date_pattern;
  return !pattern.empty() && (is_moment(type) || pattern.find_first_of("/: ") == std::string::npos);
}

}  // namespace

struct ColumnBuilder::Source {
  GridColumn values;
  std::span<const std::uint32_t> rows;
  const Format& format;
  bool plain_quotes;
};

ColumnBuilder::ColumnBuilder(const ColumnFormat& column, std::size_t rows, std::size_t text_bytes)
    : reading_(column.reading),
      watch_(column.watch),
      capacity_(rows),
      values_((rows + 1) * stored_size(reading_.type.kind)) {
  if (holds_bytes(reading_.type)) {
    text_ = Buffer(text_bytes);
    *reinterpret_cast<std::int32_t*>(values_.data()) = 0;
  }
  if (is_nested(reading_.type)) nested_ = std::make_shared<json::TextColumn>(reading_);
}

void ColumnBuilder::append(const Grid& grid, const Format& format, std::size_t field,
                           std::span<const std::uint32_t> rows) {
  static const Format plain;  // In which an empty field is always NULL.
  const Source source{grid.column(field), rows, field == absent_field ? plain : format,
                      grid.plain_quotes()};
  switch (const Kind kind = reading_.type.kind) {
    case Kind::boolean:
      append_values<std::uint8_t>(source, BooleanReader{});
      break;
    case Kind::int32:
      append_values<std::int32_t>(source, IntegerReader<std::int32_t>{});
      break;
    case Kind::int64:
      append_values<std::int64_t>(source, IntegerReader<std::int64_t>{});
      break;
    case Kind::float32:
      append_values<float>(source, FloatReader<float>{reading_.decimal_mark});
      break;
    case Kind::float64:
      append_values<double>(source, FloatReader<double>{reading_.decimal_mark});
      break;
    case Kind::decimal:
      append_values<Int128>(source, DecimalReader(reading_));
      break;
    case Kind::date:
      append_values<std::int32_t>(source, DateReader{});
      break;
    case Kind::timestamp:
    case Kind::timestamptz:
      append_values<std::int64_t>(source, TimestampReader{kind == Kind::timestamptz});
      break;
    case Kind::string:
    case Kind::binary:
      if (text_.size() <= 6 * capacity_) {
        append_text<16>(source);
      } else if (text_.size() <= 16 * capacity_) {
        append_text<32>(source);
      } else {
        append_text<64>(source);
      }
      break;
    case Kind::time:
      append_values<std::int64_t>(source, [](std::string_view, std::int64_t&) { return Shapes{}; });
      break;
    case Kind::list:
    case Kind::structure:
    case Kind::map:
      append_nested(source);
      break;
  }
  size_ += rows.size();
}

template <class Stored, class ReadPlain>
void ColumnBuilder::append_values(const Source& source, ReadPlain read_plain) {
  const Format& format = source.format;
  const bool overridden = overrides_plain_values(format.spelling, reading_.type);
  const auto read_with_care = [&](std::string_view written, Stored& value) -> Shapes {
    const bool quoted = is_in_quotes(written) && format.dialect.quotes;
    const std::string_view text = quoted ? inside_quotes(written) : written;
    if (overridden || (!format.spelling.nulls.empty() && is_null({text}, format.spelling)))
      return 0;
    return read_plain(text, value);
  };

  auto* const first = reinterpret_cast<Stored*>(values_.data()) + size_;
  const bool has_options = overridden || !format.spelling.nulls.empty();
  for (std::size_t done = 0; done < source.rows.size(); ++done) {
    if (!has_options) {
      done += read_run(source.values, source.rows.subspan(done), read_plain, first + done, shapes_);
      if (done == source.rows.size()) break;
    }
    const std::string_view written = source.values[source.rows[done]];
    const Shapes shapes = read_with_care(written, first[done]);
    if (shapes == 0) first[done] = read_slowly<Stored>(written, format, size_ + done);
    shapes_ |= shapes;
  }
}

template <class Stored>
Stored ColumnBuilder::read_slowly(std::string_view written, const Format& format,
                                  std::size_t index) {
  if (!written.empty()) {
    const Field field = unquote(written, format.dialect, scratch_);
    const Shapes shapes = shapes_of(field, format.spelling);
    shapes_ |= shapes;
    const auto value = parse_value(field, shapes, reading_, format.spelling);
    using Held = std::conditional_t<std::is_floating_point_v<Stored>, double,
                                    std::conditional_t<sizeof(Stored) == 16, Int128, std::int64_t>>;
    if (!value || field.fault) {
      failed_ = true;
    } else if (const Held* held = std::get_if<Held>(&*value)) {
      return static_cast<Stored>(*held);
    }
  }
  set_null(index);
  return 0;
}

// Copies `Width` bytes whatever the size, to spare most values a call and a mispredicted branch.
template <std::size_t Width>
void ColumnBuilder::append_text(const Source& source) {
  const Format& format = source.format;
  const GridColumn values = source.values;
  for (std::size_t i = 0; watch_ && i < source.rows.size() && !proves_text(shapes_); ++i) {
    shapes_ |= written_shapes(values[source.rows[i]], format, scratch_);
  }

  static_assert(Width <= Buffer::padding);
  const bool quotes = format.dialect.quotes;
  const bool plain_quotes = source.plain_quotes;
  const bool has_options =
      format.dialect.padded || format.dialect.escapes || !format.spelling.nulls.empty();
  auto* const offsets = reinterpret_cast<std::int32_t*>(values_.data());
  char* const first = text_.data();
  std::size_t index = size_;
  char* out = first + offsets[index];
  bool null_words = false;
  for (const std::uint32_t row : source.rows) {
    const std::string_view written = values[row];
    std::string_view text = written;
    bool plain = !written.empty();
    if (plain && written.front() == '"' && quotes) {
      plain = plain_quotes || (is_in_quotes(written) && written.find('"', 1) == written.size() - 1);
      text = plain ? inside_quotes(written) : written;
    }
    if (!plain || (has_options && (written.front() == ' ' || is_null({text}, format.spelling) ||
                                   (format.dialect.escapes && text.find('\\') != text.npos))))
        [[unlikely]] {
      out += copy_slowly(written, format, index, out);
    } else {
      std::memcpy(out, text.data(), Width);
      if (text.size() > Width) std::memcpy(out, text.data(), text.size());
      null_words |= is_common_null_word(text);
      out += text.size();
    }
    offsets[++index] = static_cast<std::int32_t>(out - first);
  }
  if (null_words) shapes_ |= shape::null_word;
}

std::size_t ColumnBuilder::copy_slowly(std::string_view written, const Format& format,
                                       std::size_t index, char* out) {
  const Field field = unquote(written, format.dialect, scratch_);
  failed_ |= field.fault.has_value();
  if (field.fault || is_null(field, format.spelling)) {
    set_null(index);
    return 0;
  }
  std::memcpy(out, field.text.data(), field.text.size());
  if (is_common_null_word({out, field.text.size()})) shapes_ |= shape::null_word;
  return field.text.size();
}

void ColumnBuilder::append_nested(const Source& source) {
  for (const std::uint32_t row : source.rows) {
    const Field field = unquote(source.values[row], source.format.dialect, scratch_);
    failed_ |= !nested_->append(field, source.format.spelling);
  }
}

void ColumnBuilder::set_null(std::size_t index) {
  if (nulls_++ == 0) {
    validity_ = Buffer((capacity_ + 7) / 8);
    std::memset(validity_.data(), 0xff, validity_.size());
  }
  reinterpret_cast<std::uint8_t*>(validity_.data())[index / 8] &= ~(1U << index % 8);
}

std::shared_ptr<arrow::Array> ColumnBuilder::finish() && {
  if (nested_) return nested_->finish();
  arrow::BufferVector buffers{nulls_ == 0 ? nullptr : to_arrow(std::move(validity_).freeze())};
  if (holds_bytes(reading_.type)) {
    const std::int32_t text_size = reinterpret_cast<std::int32_t*>(values_.data())[size_];
    buffers.push_back(to_arrow(std::move(values_).freeze()));
    buffers.push_back(to_arrow(std::move(text_).freeze(static_cast<std::size_t>(text_size))));
  } else if (reading_.type.kind == Kind::boolean) {
    Buffer bits((size_ + 7) / 8);
    std::memset(bits.data(), 0, bits.size());
    auto* bytes = reinterpret_cast<std::uint8_t*>(bits.data());
    for (std::size_t i = 0; i < size_; ++i) bytes[i / 8] |= values_.data()[i] << i % 8;
    buffers.push_back(to_arrow(std::move(bits).freeze()));
  } else {
    buffers.push_back(to_arrow(std::move(values_).freeze(size_ * stored_size(reading_.type.kind))));
  }
  return arrow::MakeArray(arrow::ArrayData::Make(
      to_arrow(reading_.type), static_cast<std::int64_t>(size_), std::move(buffers), nulls_));
}

}  // namespace hh::csv

#include "runtime/query/accumulator.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/array/array_decimal.h>
#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_binary.h>
#include <arrow/array/builder_decimal.h>
#include <arrow/array/builder_primitive.h>
#include <arrow/util/decimal.h>

#include <cmath>

#include "runtime/base/little_endian.hpp"
#include "runtime/base/text.hpp"

namespace hh {
namespace {

// How values are read from an Arrow type, and written to it.
template <class ArrowType, class Held = typename ArrowType::c_type>
struct Values {
  using Array = typename arrow::TypeTraits<ArrowType>::ArrayType;
  using Builder = typename arrow::TypeTraits<ArrowType>::BuilderType;
  using Stored = Held;

  static auto read(const Array& values, std::int64_t row) {
    if constexpr (std::is_same_v<Held, Int128>) {
      return load_as<Int128>(values.GetValue(row));
    } else {
      return values.GetView(row);
    }
  }
  static arrow::Status write(Builder& builder, const Held& value) {
    if constexpr (std::is_same_v<Held, Int128>) {
      return builder.Append(arrow::Decimal128(static_cast<std::int64_t>(value >> 64),
                                              static_cast<std::uint64_t>(value)));
    } else {
      return builder.Append(value);
    }
  }
};
using Decimals = Values<arrow::Decimal128Type, Int128>;

class Count final : public Accumulator {
 public:
  void grow_to(std::size_t groups) override { counts_.resize(groups); }
  void add(const arrow::Array* values, Groups groups) override {
    if (values == nullptr || values->null_count() == 0) {
      for (const std::uint32_t group : groups) ++counts_[group];
      return;
    }
    for (std::int64_t row = 0; row < values->length(); ++row) {
      counts_[groups[row]] += values->IsValid(row) ? 1 : 0;
    }
  }
  std::size_t bytes() const override { return counts_.size() * sizeof(std::int64_t); }
  std::shared_ptr<arrow::Array> results(Groups groups) const override {
    arrow::Int64Builder builder;
    check(builder.Reserve(std::ssize(groups)));
    for (const std::uint32_t group : groups) builder.UnsafeAppend(counts_[group]);
    return unwrap(builder.Finish());
  }

 private:
  std::vector<std::int64_t> counts_;
};

// Folds each group's values that are not NULL into one, by Derived::fold().
template <class Derived, class In, class Out>
class Folding : public Accumulator {
 public:
  void grow_to(std::size_t groups) override { slots_.resize(groups); }
  void add(const arrow::Array* array, Groups groups) override {
    const auto& values = static_cast<const typename In::Array&>(*array);
    const bool dense = values.null_count() == 0;
    for (std::int64_t row = 0; row < values.length(); ++row) {
      if (!dense && values.IsNull(row)) continue;
      Slot& slot = slots_[groups[row]];
      static_cast<Derived*>(this)->fold(slot.value, In::read(values, row), !slot.seen);
      slot.seen = true;
    }
  }
  std::size_t bytes() const override { return slots_.size() * sizeof(Slot); }
  std::shared_ptr<arrow::Array> results(Groups groups) const override {
    typename Out::Builder builder(to_arrow(aggregate_.result_type()), arrow::default_memory_pool());
    check(builder.Reserve(std::ssize(groups)));
    for (const std::uint32_t group : groups) {
      const Slot& slot = slots_[group];
      static_cast<const Derived*>(this)->check_result(slot.value);
      check(slot.seen ? Out::write(builder, slot.value) : builder.AppendNull());
    }
    return unwrap(builder.Finish());
  }
  void check_result(const typename Out::Stored& /*value*/) const {}

 private:
  friend Derived;
  explicit Folding(Aggregate aggregate) : aggregate_(std::move(aggregate)) {}
  const Aggregate& aggregate() const { return aggregate_; }

  struct Slot {
    typename Out::Stored value{};
    bool seen = false;
  };
  Aggregate aggregate_;
  std::vector<Slot> slots_;
};

template <class In>
struct FloatSum final : Folding<FloatSum<In>, In, Values<arrow::DoubleType>> {
  explicit FloatSum(const Aggregate& sum) : FloatSum::Folding(sum) {}
  static void fold(double& sum, double value, bool /*first*/) { sum += value; }
};

template <class In>
struct ExactSum final : Folding<ExactSum<In>, In, Decimals> {
  explicit ExactSum(const Aggregate& sum) : ExactSum::Folding(sum) {}

  void fold(Int128& sum, Int128 value, bool /*first*/) const {
    if (__builtin_add_overflow(sum, value, &sum)) overflow();
  }
  void check_result(Int128 sum) const {
    constexpr Int128 ten_to_19 = 10'000'000'000'000'000'000ULL;
    if (sum >= ten_to_19 * ten_to_19 || sum <= -ten_to_19 * ten_to_19) overflow();
  }
  [[noreturn]] void overflow() const {
    fail(Code::invalid, "the sum of {} overflows {} digits",
         in_quotes(this->aggregate().column->name), max_decimal_precision);
  }
};

template <class In>
class Extreme final : public Folding<Extreme<In>, In, In> {
 public:
  explicit Extreme(const Aggregate& extreme) : Extreme::Folding(extreme) {}

  template <class View>
  void fold(typename In::Stored& best, View value, bool first) {
    const bool wants_least = this->aggregate().function == AggregateFunction::min;
    if (!first && !(wants_least ? before<View>(value, best) : before<View>(best, value))) return;
    if constexpr (std::is_same_v<View, std::string_view>) text_bytes_ += value.size() - best.size();
    best = value;
  }
  std::size_t bytes() const override { return Extreme::Folding::bytes() + text_bytes_; }

 private:
  template <class View>
  static bool before(View left, View right) {
    if constexpr (std::is_floating_point_v<View>) {
      if (std::isnan(right)) return !std::isnan(left);
    }
    return left < right;
  }

  std::size_t text_bytes_ = 0;
};

std::unique_ptr<Accumulator> make_sum(const Aggregate& sum) {
  switch (sum.column->type.kind) {
    case Kind::int32:
      return std::make_unique<ExactSum<Values<arrow::Int32Type>>>(sum);
    case Kind::int64:
      return std::make_unique<ExactSum<Values<arrow::Int64Type>>>(sum);
    case Kind::float32:
      return std::make_unique<FloatSum<Values<arrow::FloatType>>>(sum);
    case Kind::float64:
      return std::make_unique<FloatSum<Values<arrow::DoubleType>>>(sum);
    default:
      return std::make_unique<ExactSum<Decimals>>(sum);
  }
}

std::unique_ptr<Accumulator> make_extreme(const Aggregate& extreme) {
  switch (extreme.column->type.kind) {
    case Kind::boolean:
      return std::make_unique<Extreme<Values<arrow::BooleanType>>>(extreme);
    case Kind::int32:
      return std::make_unique<Extreme<Values<arrow::Int32Type>>>(extreme);
    case Kind::date:
      return std::make_unique<Extreme<Values<arrow::Date32Type>>>(extreme);
    case Kind::int64:
      return std::make_unique<Extreme<Values<arrow::Int64Type>>>(extreme);
    case Kind::timestamp:
    case Kind::timestamptz:
      return std::make_unique<Extreme<Values<arrow::TimestampType>>>(extreme);
    case Kind::float32:
      return std::make_unique<Extreme<Values<arrow::FloatType>>>(extreme);
    case Kind::float64:
      return std::make_unique<Extreme<Values<arrow::DoubleType>>>(extreme);
    case Kind::decimal:
      return std::make_unique<Extreme<Decimals>>(extreme);
    case Kind::string:
      return std::make_unique<Extreme<Values<arrow::StringType, std::string>>>(extreme);
    case Kind::binary:
      return std::make_unique<Extreme<Values<arrow::BinaryType, std::string>>>(extreme);
    case Kind::time:
      return std::make_unique<Extreme<Values<arrow::Time64Type>>>(extreme);
    default:
      fail(Code::internal, "a type has no order");
  }
}

}  // namespace

Aggregate Aggregate::parse(std::string_view function, std::optional<Column> column) {
  constexpr std::array<std::string_view, 4> names{"count", "sum", "min", "max"};
  const auto* found = std::ranges::find(names, function);
  if (found == names.end()) {
    fail(Code::invalid, "an aggregate is count, sum, min or max, not {}", in_quotes(function));
  }
  Aggregate aggregate{static_cast<AggregateFunction>(found - names.begin()), std::move(column)};
  if (!aggregate.column && function != "count") fail(Code::invalid, "{} needs a column", function);
  aggregate.result_type();
  return aggregate;
}

Type Aggregate::result_type() const {
  if (function == AggregateFunction::count) return {Kind::int64};
  const Type& type = column->type;
  if (is_nested(type)) {
    fail(Code::invalid, "{} is {}, and the only aggregate of a list, struct or map is count",
         in_quotes(column->name), in_quotes(type_name(type)));
  }
  if (function != AggregateFunction::sum) return type;
  if (is_real(type)) return {Kind::float64};
  if (!is_number(type)) {
    fail(Code::invalid, "cannot sum {}, which is {}", in_quotes(column->name), type_name(type));
  }
  return decimal_type(max_decimal_precision, type.scale);
}

std::unique_ptr<Accumulator> Accumulator::of(const Aggregate& aggregate) {
  if (aggregate.function == AggregateFunction::count) return std::make_unique<Count>();
  return aggregate.function == AggregateFunction::sum ? make_sum(aggregate)
                                                      : make_extreme(aggregate);
}

}  // namespace hh

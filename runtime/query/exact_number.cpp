#include "runtime/query/exact_number.hpp"

#include <algorithm>
#include <tuple>

#include "runtime/query/ordinal.hpp"

namespace hh {
namespace {

bool take_byte(std::string_view& text, char byte) {
  if (!text.starts_with(byte)) return false;
  text.remove_prefix(1);
  return true;
}

int take_sign(std::string_view& text) {
  if (take_byte(text, '-')) return -1;
  take_byte(text, '+');
  return 1;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
  text.remove_prefix(digits.size());
  return digits;
}

}  // namespace

std::optional<ExactNumber> ExactNumber::parse(std::string_view text) {
  ExactNumber number;
  number.sign_ = take_sign(text);
  number.digits_ = take_digits(text);
  number.point_ = std::ssize(number.digits_);
  if (take_byte(text, '.')) number.digits_ += take_digits(text);
  if (number.digits_.empty()) return std::nullopt;
  if (take_byte(text, 'e') || take_byte(text, 'E')) {
    const int sign = take_sign(text);
    const std::string_view digits = take_digits(text);
    if (digits.empty()) return std::nullopt;
    constexpr std::int64_t out_of_any_range = 1'000'000'000'000;
    std::int64_t exponent = 0;
    for (const char c : digits) exponent = std::min(exponent * 10 + (c - '0'), out_of_any_range);
    number.point_ += sign * exponent;
  }
  if (!text.empty()) return std::nullopt;

  const std::size_t zeros = number.digits_.find_first_not_of('0');
  if (zeros == std::string::npos) return ExactNumber();
  number.digits_.erase(number.digits_.find_last_not_of('0') + 1).erase(0, zeros);
  number.point_ -= static_cast<std::int64_t>(zeros);
  return number;
}

ExactNumber::Floor ExactNumber::floor(int scale) const {
  if (sign_ == 0) return {};
  const std::int64_t whole_digits = point_ + scale;
  if (whole_digits > max_decimal_precision) return {sign_ * beyond_ordinals, true};
  Int128 whole = 0;
  for (std::int64_t i = 0; i < whole_digits; ++i) {
    whole = whole * 10 + (i < std::ssize(digits_) ? digits_[static_cast<std::size_t>(i)] - '0' : 0);
  }
  const bool exact = whole_digits >= std::ssize(digits_);
  return {sign_ * whole - (sign_ < 0 && !exact ? 1 : 0), exact};
}

std::strong_ordering ExactNumber::compare(const ExactNumber& other) const {
  if (sign_ != other.sign_) return sign_ <=> other.sign_;
  const auto mine = std::tie(point_, digits_);
  const auto theirs = std::tie(other.point_, other.digits_);
  return sign_ < 0 ? theirs <=> mine : mine <=> theirs;
}

}  // namespace hh

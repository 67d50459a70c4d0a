// Layouts, parts and segments to and from schema/table.capnp. Decoding validates.
#pragma once

#include "runtime/base/message.hpp"
#include "runtime/model/table/layout.hpp"
#include "runtime/model/table/marks.hpp"
#include "runtime/model/table/notation.hpp"
#include "runtime/model/table/segment.hpp"

namespace hh {

void encode(Type type, schema::Type::Builder out);
void encode(const Column& column, schema::Column::Builder out);
void encode(const Layout& layout, schema::Layout::Builder out);
void encode(Notation notation, schema::Notation::Builder out);
void encode(const Part& part, schema::Part::Builder out);
void encode(const Mark& mark, schema::Mark::Builder out);
void encode(Origins origins, schema::Origins::Builder out);
void encode(const SegmentRef& segment, schema::Segment::Builder out);

void encode(const std::vector<ColumnId>& ids, capnp::List<std::int32_t>::Builder out);

std::vector<ColumnId> decode(capnp::List<std::int32_t>::Reader in);
Type decode(schema::Type::Reader in);
Column decode(schema::Column::Reader in);
Layout decode(schema::Layout::Reader in);
Notation decode(schema::Notation::Reader in);
Part decode(schema::Part::Reader in);
Mark decode(schema::Mark::Reader in);
Origins decode(schema::Origins::Reader in);
SegmentRef decode(schema::Segment::Reader in);

template <class Items, class ListBuilder>
void encode_all(const Items& items, ListBuilder out) {
  unsigned index = 0;
  for (const auto& item : items) encode(item, out[index++]);
}

// Lists of integers, or of enums such as Bucket.
template <class Number, class ListBuilder>
void encode_numbers(const std::vector<Number>& numbers, ListBuilder out) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, static_cast<decltype(out[0])>(numbers[i]));
}

template <class Texts>
void encode_texts(const Texts& texts, capnp::List<capnp::Text>::Builder out) {
  for (unsigned i = 0; const std::string& text : texts) out.set(i++, {text.c_str(), text.size()});
}

inline std::vector<std::string> decode_texts(capnp::List<capnp::Text>::Reader in) {
  std::vector<std::string> texts;
  texts.reserve(in.size());
  for (const auto text : in) texts.push_back(text_of(text));
  return texts;
}

template <class Number, class ListReader>
std::vector<Number> decode_numbers(ListReader in) {
  std::vector<Number> numbers;
  numbers.reserve(in.size());
  for (const auto number : in) numbers.push_back(static_cast<Number>(number));
  return numbers;
}

}  // namespace hh

// A filter's constants, and where each falls among a column's values.
#pragma once

#include <compare>
#include <cstdint>
#include <string>

#include "runtime/model/types/schema.hpp"

namespace hh {

struct Literal {
  enum class Form : std::uint8_t {
    null,
    boolean,
    number,
    text,
    hex,
    date,
    time,
    timestamp,
    timestamptz
  };

  Form form = Form::null;
  std::string text;  // Without quotes or keyword. A boolean is "true" or "false".
};

// The least possible value that is at least a literal, and the least that is above it. They are
// the same where no value equals the literal, as with 1.5 among integers.
template <class Edge>
struct LiteralEdges {
  Edge at_least;
  Edge above;
};

// These throw `invalid` if the two cannot be compared. No literal may be NULL.
LiteralEdges<Int128> ordinal_edges(const Literal& literal, const Column& column);
LiteralEdges<std::string> byte_edges(const Literal& literal, const Column& column);
std::strong_ordering compare_literals(const Literal& a, const Literal& b);

}  // namespace hh

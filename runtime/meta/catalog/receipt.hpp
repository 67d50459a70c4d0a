// What a table remembers of each publish that had an id, so that a repeat of it adds nothing.
// Receipts are part of a version's state, as its parts are: a rollback or an import replaces them.
#pragma once

#include <map>
#include <string>

#include "runtime/base/ids.hpp"
#include "schema/catalog.capnp.h"

namespace hh {

// schema/catalog.capnp explains the fields.
struct Receipt {
  std::string id;
  std::string input_digest;
  std::string rows_digest;
  TransactionId transaction;
  Version version{};
  std::int64_t time_ms = 0;
  std::uint64_t rows = 0;
  std::uint64_t parts = 0;
  std::uint64_t bytes = 0;
  std::uint64_t replaced_rows = 0;
  bool created = false;

  // Throws `invalid` unless a publish with these digests repeats this one.
  void check_repeated_by(std::string_view other_input, std::string_view other_rows) const;
};

using Receipts = std::map<std::string, Receipt>;  // By id.

constexpr std::size_t max_receipt_text_bytes = 1024;  // Of an id, or a digest.

// A client whose user gives no id makes one up for its own retries. There is one such for each
// commit, so they expire, and stay out of images.
std::string made_up_id(TransactionId random);
bool is_users_id(std::string_view id);

void encode(const Receipt& receipt, schema::Receipt::Builder out);
Receipt decode(schema::Receipt::Reader in);

}  // namespace hh

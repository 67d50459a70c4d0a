// The catalog's records as values; schema/catalog.capnp explains the fields.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/ring/ring.hpp"
#include "runtime/table/codec.hpp"
#include "runtime/table/table_name.hpp"
#include "schema/catalog.capnp.h"

namespace hh {

using Change = schema::Commit::Change;

struct Manifest {
  TableId table;
  TransactionId transaction;
  std::shared_ptr<const Layout> layout;
  std::vector<Part> added;
  std::vector<PartId> removed;
  bool removes_all = false;
  std::string publish_id;
  std::string input_digest;
  std::uint32_t crc = 0;  // Its envelope's; set when it is unsealed.
};

struct Commit {
  TableId table;
  Version version{};
  std::uint64_t event = 0;
  Change change = Change::CREATE;
  TableName name;
  std::int64_t time_ms = 0;
  TransactionId transaction;
  TransactionId previous_transaction;
  std::uint32_t manifest_crc = 0;
  Version layout_version{};
  std::uint64_t rows = 0;
  std::uint64_t bytes = 0;
};

// Envelopes, as nodes store and exchange them.
struct Metadata {
  std::vector<Bytes> manifests;
  std::vector<Bytes> commits;
};

constexpr Version next(Version version) { return Version{raw(version) + 1}; }
std::uint64_t total_rows(const std::vector<Part>& parts);
std::uint64_t total_bytes(const std::vector<Part>& parts);

Bytes seal(const Manifest& manifest);
Bytes seal(const Commit& commit);
Bytes seal(const Ring& ring);
Ring unseal_ring(const Bytes& envelope);
Manifest unseal_manifest(const Bytes& envelope);
Commit unseal_commit(const Bytes& envelope);

void encode(const Commit& commit, schema::Commit::Builder out);
void encode(const Member& member, schema::Member::Builder out);
void encode(const Ring& ring, schema::Ring::Builder out);
Commit decode(schema::Commit::Reader in);
Member decode(schema::Member::Reader in);
Ring decode(schema::Ring::Reader in);

template <class ListReader>
auto decode_all(ListReader in) {
  std::vector<decltype(decode(in[0]))> items;
  items.reserve(in.size());
  for (const auto item : in) items.push_back(decode(item));
  return items;
}

}  // namespace hh

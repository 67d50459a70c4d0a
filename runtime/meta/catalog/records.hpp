// The catalog's records as values; schema/catalog.capnp explains the fields.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "runtime/meta/catalog/annotations.hpp"
#include "runtime/meta/catalog/receipt.hpp"
#include "runtime/model/ring/ring.hpp"
#include "runtime/model/table/codec.hpp"
#include "runtime/model/table/marks.hpp"
#include "runtime/model/table/stream.hpp"
#include "runtime/model/table/table_name.hpp"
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
  AnnotationsRef annotations;
  std::string rows_digest;
  std::vector<Receipt> ids_added;
  std::vector<std::string> ids_removed;
  std::vector<SegmentRef> segments;
  Version replaces_from{};
  std::vector<Mark> marks;
  std::vector<Part> past;
  StreamPositions positions;  // Those that change.
  std::uint32_t crc = 0;      // Its envelope's; set when it is unsealed.

  void change_ids(const Receipts& before, const Receipts& after);
  std::uint32_t format() const;  // The oldest that can express it.
};

struct TableSettings {
  std::uint64_t retention_s = std::uint64_t{7} * 24 * 3600;
  std::vector<ColumnId> sort_by;
  bool auto_compact = true;
  Notation notation;

  bool operator==(const TableSettings&) const = default;
};

using TableRole = schema::Commit::Role;

struct Origin {
  TableId lineage;
  std::uint64_t term = 0;
  TableRole role = TableRole::PRIMARY;
  TableId imported;
  ClusterId cluster;
  std::uint64_t event = 0;
  TransactionId transaction;

  bool operator==(const Origin&) const = default;
};

// One commit of a cluster. Its number alone does not tell it from the commit that gets the same
// number after the cluster has been restored from a backup.
struct EventMark {
  std::uint64_t event = 0;
  TransactionId transaction;  // Zero if it is not known.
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
  std::uint64_t parts = 0;
  Version oldest{1};
  TableSettings settings;
  std::uint64_t rows_added = 0;
  std::uint64_t rows_removed = 0;
  std::uint64_t parts_added = 0;
  std::uint64_t parts_removed = 0;
  std::uint64_t bytes_added = 0;
  Version annotations_version{};
  std::uint64_t kept_bytes = 0;
  Origin origin;
  std::string user;
  Version content_version{};
  std::int64_t latest_ms = 0;
  std::uint64_t upkeep_versions = 0;

  TableId lineage() const { return origin.lineage ? origin.lineage : table; }
  bool is_replica() const { return origin.role == TableRole::REPLICA; }
  std::uint64_t primarys_event() const { return is_replica() ? origin.event : event; }
  TransactionId primarys_transaction() const {
    return is_replica() ? origin.transaction : transaction;
  }
  bool is_from_first_release() const { return content_version == Version{}; }
  Version last_change_of_content() const {
    return is_from_first_release() ? version : content_version;
  }
  // A copy of another table takes that one's changes part by part, for as long as it is untouched.
  bool is_untouched_copy() const { return origin.role != TableRole::PRIMARY || origin.event != 0; }
  bool is_compacted_in_background() const { return settings.auto_compact && !is_dropped(); }
  Version last_asked_for() const { return Version{raw(version) - upkeep_versions}; }
  void check_writable() const;  // Throws `forbidden` unless it is a primary.
  bool is_dropped() const { return change == Change::DROP || change == Change::PURGE; }
  bool is_live_as(const TableName& other) const { return !is_dropped() && name.matches(other); }
};

// A commit and what it changed.
struct Entry {
  Commit commit;
  std::shared_ptr<const Manifest> manifest;

  Receipt receipt() const;  // Its id is empty if the commit had none.
};

struct Checkpoint {
  Entry state;  // Its manifest has the layout, the annotations, and every part and receipt.
};

// Envelopes, as nodes store and exchange them.
struct Metadata {
  std::vector<Bytes> manifests;
  std::vector<Bytes> commits;
};

constexpr Version next(Version version) { return Version{raw(version) + 1}; }
constexpr Version prior(Version version) { return Version{raw(version) - 1}; }
// Throws `conflict` unless a table is at the version `wanted`, if any, or has had only the nodes'
// own upkeep since. Version 0 stands for no table.
void check_version(const TableName& name, const Commit& current, std::optional<Version> wanted);
// Throws `invalid` if a new table would get the name, not clean, of a dropped one.
void check_fit_for_new_table(const TableName& name);
std::string_view role_name(TableRole role);

Bytes seal(const Manifest& manifest);
Bytes seal(const Commit& commit);
Bytes seal(const Checkpoint& checkpoint);
Bytes seal(const Ring& ring);
Ring unseal_ring(const Bytes& envelope);
Manifest unseal_manifest(const Bytes& envelope);
Commit unseal_commit(const Bytes& envelope);
Checkpoint unseal_checkpoint(const Bytes& envelope);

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

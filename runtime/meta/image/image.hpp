// One version of a table, as another cluster needs to know it. docs/reference/http-api.md explains
// the fields.
#pragma once

#include <set>

#include "runtime/meta/catalog/history.hpp"

namespace hh {

struct Image {
  enum class Contents : std::uint8_t { all, changes, metadata };

  TableName table;
  Version version{};
  std::int64_t time_ms = 0;
  std::uint64_t rows = 0;
  TableId lineage;
  std::uint64_t term = 0;
  ClusterId cluster;
  std::uint64_t event = 0;
  TransactionId transaction;  // That made `event`; zero from 0.1.0.
  std::uint64_t read_at = 0;

  Layout layout;
  TableSettings settings;
  Annotations annotations;
  StreamPositions positions;

  Contents contents = Contents::all;
  std::vector<Part> parts;  // Their ids are id_in_images(), and they have no transaction.
  std::set<PartId> removed;
  std::string parts_digest;

  // Like `parts` and `removed`, for the publish ids that users chose.
  Receipts ids;
  std::set<std::string> removed_ids;
  bool has_ids = true;  // False if it, or the export that it builds on, is from 0.1.0.

  void keep_only_metadata();
};

std::string_view contents_name(Image::Contents contents);

// `parts` have each of the version's rows once. With `since`, only the changes after that event, if
// the history can tell them. They apply to the state at that event and to any later one.
Image image_of(const History& history, const Snapshot& version, std::vector<Part> parts,
               ClusterId own_cluster, std::optional<std::uint64_t> since);

// The ids of the parts that a table with `present` has after taking it. Nothing if it holds changes
// to another state.
std::optional<std::set<PartId>> parts_after(const Image& image, std::set<PartId> present);

// One image that does what the two do in turn. Throws `invalid` unless `later` follows `earlier`.
Image combined(Image earlier, Image later);

}  // namespace hh

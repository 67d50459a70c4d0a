// What a program asks of a cluster, and what it learns.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "hippos/input_options.hpp"

namespace hh {

struct ClusterAddress {
  std::vector<std::string> urls;  // Any of its nodes, such as "http://db1:7421".
  std::string token;
  // The project to act in, and of names with no dot. If it is empty, such names are in `default`,
  // and the first table that is named chooses the project.
  std::string project;
  // Whom to trust for https:// URLs; if it is empty, the system's authorities.
  std::string ca_file;

  // As `hh` finds it: HH_URL, HH_TOKEN, HH_PROJECT and HH_CA_FILE, else the local cluster in
  // HH_HOME.
  static ClusterAddress from_environment();
};

struct PublishProgress {
  std::uint64_t bytes_done = 0;  // Falls back when work has to be done again.
  std::uint64_t bytes_total = 0;
  std::uint64_t rows = 0;
};

// The fields are `hh publish`'s flags; docs/reference/commands.md explains them.
struct PublishOptions {
  std::string table;
  std::vector<std::string> files;

  std::vector<std::string> shard_by;
  std::vector<std::uint32_t> buckets;
  std::optional<std::uint32_t> replicas;
  std::string sharding;                                         // "hash" or "frequency".
  std::vector<std::pair<std::string, std::string>> shard_like;  // A key, and TABLE.KEY.
  std::vector<std::string> sort_by;

  std::string id;
  bool overwrite = false;
  std::string replace_where;
  bool add_columns = false;
  bool dry_run = false;
  InputOptions input;
  std::uint64_t slice_size = std::uint64_t{16} << 30;  // The most input that a failure repeats.

  // Called on one of the driver's threads; they must return quickly.
  std::function<void(const PublishProgress&)> on_progress;
  std::function<void(const std::string&)> on_note;

  std::optional<std::uint64_t> if_version;  // 0: only if there is no such table.
  std::vector<std::string> primary_key;
  std::string order_column;
};

struct PublishPreview;  // In hippos/preview.hpp.

struct PublishResult {
  std::string table;  // project.table
  std::uint64_t version = 0;
  std::uint64_t rows = 0;
  std::uint64_t parts = 0;
  std::uint64_t bytes = 0;  // Of one replica.
  std::uint64_t replaced_rows = 0;
  std::uint64_t rejected_rows = 0;
  bool created = false;
  bool already_published = false;  // The id had been used, and the rest describes that commit.
  std::shared_ptr<const PublishPreview> preview;  // Only from a dry run, whose version is 0.
};

// The fields are `hh scan`'s flags.
struct ScanOptions {
  std::string table;
  std::string where;
  std::optional<std::vector<std::string>> columns;
  std::string by;
  std::optional<std::uint32_t> bucket;
  std::optional<std::uint64_t> version;
  std::string as_of;
  std::optional<std::uint64_t> limit;
};

}  // namespace hh

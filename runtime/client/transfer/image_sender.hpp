#pragma once

#include "runtime/client/cluster_client.hpp"
#include "runtime/meta/image/image.hpp"

namespace hh {

using ReadPart = std::function<std::string(const Part&)>;  // Thread-safe.

struct SentImage {
  std::string table;
  std::uint64_t version = 0;
  bool changed = false;
  std::uint64_t parts = 0;  // Those that the table lacked.
  std::uint64_t bytes = 0;
};

// Imports it in one commit. `mode` is as the route takes it.
SentImage send_image(ClusterClient& cluster, const std::string& table, const Image& image,
                     std::string_view mode, const ReadPart& read,
                     std::optional<std::uint64_t> if_version = {});

}  // namespace hh

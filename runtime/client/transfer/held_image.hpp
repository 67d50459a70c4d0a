#pragma once

#include "runtime/client/cluster_client.hpp"
#include "runtime/client/version_hold.hpp"
#include "runtime/meta/image/image.hpp"

namespace hh {

// An image of a cluster's table, whose parts vacuum leaves alone while this lives.
class HeldImage {
 public:
  struct Which {
    std::optional<std::uint64_t> version;
    std::string as_of;
    std::optional<std::uint64_t> since;
  };

  HeldImage(ClusterClient& cluster, const std::string& table, const Which& which);

  const Image& image() const { return image_; }
  std::string read(const Part& part) const;  // Verified. Thread-safe.

 private:
  void fetch(ClusterClient& cluster, const std::string& path);

  Image image_;
  ScanPlan plan_;
  std::map<PartId, std::string> best_nodes_;
  std::map<std::string, std::unique_ptr<ClusterClient>> clients_;  // Each asks its node first.
  std::optional<VersionHold> hold_;
};

}  // namespace hh

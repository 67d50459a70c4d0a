// ZooKeeper's records of replication to this cluster; schema/catalog.capnp explains the fields.
#pragma once

#include "runtime/meta/catalog/node.hpp"

namespace hh {

struct ReplicationSource {
  std::string project;
  ClusterId cluster;
  std::uint64_t fence = 0;
  std::uint64_t event = 0;
  std::int64_t current_ms = 0;
  std::int64_t heard_ms = 0;
  std::string fault;
  std::string access;
  EventMark mark;
};

// A blank one if there is none.
Future<ReplicationSource> read_source(const Node& node, std::string project, ClusterId cluster);

// Stores `edit`'s result. A commit that has read the fence is made before that rises, or not at
// all.
Future<> update_source(const Node& node, std::string project, ClusterId cluster,
                       std::function<void(ReplicationSource&)> edit);

struct SourceStatus {
  ReplicationSource source;
  bool active =
      false;  // It has replicas here, or has just been heard from and has no promoted ones.
};
Future<std::vector<SourceStatus>> list_sources(const Node& node);

}  // namespace hh

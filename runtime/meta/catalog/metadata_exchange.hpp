// Moving manifests and commit records between nodes.
#pragma once

#include "runtime/meta/catalog/metadata_store.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

void encode(const Metadata& metadata, wire::Metadata::Builder out);
Metadata decode(wire::Metadata::Reader in);
std::vector<Bytes> seal_all(const std::vector<Commit>& commits);

// Sends to all of `nodes`, and fails with `unavailable` unless `replicas` of them, and at least
// two, have synced it.
Future<> share_metadata(const Node& node, std::vector<Member> nodes, TableId table,
                        Metadata metadata, std::uint32_t replicas);

// Extends `history` to `version` from this node's disk, then from ZooKeeper's head and other nodes.
// It is replaced by another if a checkpoint stands in for the versions that it lacks. False if
// the disk has refused some of it, so that only `history` has that; a full disk then stops no read.
Future<bool> catch_up(const Node& node, const MetadataStore& store, TableId table,
                      std::shared_ptr<History>& history, Version version);

// What a node answers when another catches up. These block.
Packet serve_fetch(const MetadataStore& store, const Call<wire::FetchMetadata>& call);
Packet serve_fetch(const Node& node, const Call<wire::FetchCheckpoint>& call);

}  // namespace hh

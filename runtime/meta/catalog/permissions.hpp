// How a node comes to know the directory, and the quotas in it.
#pragma once

#include "runtime/meta/access/rights.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

Future<DirectoryRef> directory_as_of(const Node& node, ClusterRecord cluster);  // Or a newer one.
// These throw `conflict` if ZooKeeper has gone back to an older one. The second needs a ring, and
// renews the node's lease.
Future<DirectoryRef> read_directory(const Node& node);
Future<DirectoryRef> refresh_directory(const Node& node);
Future<> keep_in_touch(const Node& node);  // Renews the lease if it has ended.

Future<Rights> current_rights(const Node& node, Bearer bearer);
// For work that has been allowed to begin, and goes on while ZooKeeper is away. Throws
// `unavailable` if the node is cut off from the other nodes too.
Rights last_known_rights(const Node& node, const Bearer& bearer);

std::uint64_t used_bytes(const std::vector<Commit>& tables, std::string_view project);
// Throws `forbidden` if the project has no room for `bytes` more.
Future<> check_quota(const Node& node, DirectoryRef directory, std::string project,
                     std::uint64_t bytes);

// Adds it to the audit log if the error is a refusal.
void audit_if_refused(const Node& node, const Error& error, const Bearer& bearer,
                      std::string action, std::string project);

}  // namespace hh

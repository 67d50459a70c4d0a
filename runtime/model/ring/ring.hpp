#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "runtime/base/ids.hpp"

namespace hh {

constexpr std::size_t max_members = 4096;
constexpr double min_weight = 0.001;
constexpr double max_weight = 1'000'000;

struct Member {
  NodeId id;
  std::string name;
  double weight = 1;
  std::string address;  // host:port for frames, as last advertised.
  std::string url;      // For HTTP.
  std::string zone;     // Nodes that may fail together share one.

  bool operator==(const Member&) const = default;
};

// The token map: who owns each bucket, for every bucket count, as of an epoch. A value.
struct Ring {
  std::uint64_t epoch = 0;  // Rises whenever an owner, a weight or a zone may have changed.
  std::vector<Member> members;
  // owners[n][b] is the index in `members` of the owner of bucket b of 2^n.
  std::vector<std::vector<std::uint16_t>> owners;
  std::vector<Member> leavers;  // They own nothing, but may still hold parts.
  std::vector<NodeId> removed;  // The latest that have left.
  std::uint64_t revision = 0;   // Rises with every stored change.

  std::vector<Member> everyone() const;  // The members, then the leavers.
  bool is_leaving(NodeId id) const;
  bool was_removed(NodeId id) const;
  const Member* find(NodeId id) const;    // Also a leaver.
  const Member& member(NodeId id) const;  // Throws `not_found`.
  const Member& owner(std::uint32_t buckets, Bucket bucket) const;

  // Adds the member, or updates the one with its id. Throws `conflict` if another has its name.
  // A change of address alone keeps the epoch. Throws `invalid` for a weight out of range.
  Ring with(const Member& member) const;
  Ring without(NodeId id) const;      // The same ring if `id` is no member.
  Ring with_leaver(NodeId id) const;  // without(), but the node is still listed.
  Ring forgetting(NodeId leaver) const;

  void validate() const;  // Throws `corrupt`.

  bool operator==(const Ring&) const = default;
};

}  // namespace hh

#include "runtime/ring/ring.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/ring/rebalance.hpp"

namespace hh {
namespace {

bool is_weight(double weight) { return weight >= min_weight && weight <= max_weight; }

}  // namespace

const Member* Ring::find(NodeId id) const {
  const auto found = std::ranges::find(members, id, &Member::id);
  return found == members.end() ? nullptr : &*found;
}

const Member& Ring::member(NodeId id) const {
  const Member* found = find(id);
  if (found == nullptr) fail(Code::not_found, "node {} is not in the cluster", id.hex());
  return *found;
}

const Member& Ring::owner(std::uint32_t buckets, Bucket bucket) const {
  if (members.empty()) fail(Code::unavailable, "the cluster has no nodes yet; start one");
  const auto level = static_cast<std::size_t>(std::countr_zero(buckets));
  if (!std::has_single_bit(buckets) || level >= owners.size() || raw(bucket) >= buckets) {
    fail(Code::invalid, "there is no bucket {} of {}", raw(bucket), buckets);
  }
  return members[owners[level][raw(bucket)]];
}

Ring Ring::with(const Member& member) const {
  if (!is_weight(member.weight)) {
    fail(Code::invalid, "a node's weight is from {} to {}, not {}", min_weight, max_weight,
         member.weight);
  }
  const auto namesake = std::ranges::find(members, member.name, &Member::name);
  if (namesake != members.end() && namesake->id != member.id) {
    fail(Code::conflict,
         "the cluster has another node named {}; choose a new name, or start this node with that "
         "one's data folder",
         in_quotes(member.name));
  }
  Ring next = *this;
  const auto index = static_cast<std::size_t>(std::ranges::find(members, member.id, &Member::id) -
                                              members.begin());
  const double old_weight = index < members.size() ? members[index].weight : 0;
  if (index == max_members) {
    fail(Code::invalid, "a cluster has at most {} nodes", format_count(max_members));
  }
  if (index == members.size()) next.members.emplace_back();
  next.members[index] = member;
  if (member.weight != old_weight) {
    ++next.epoch;
    rebalance(next, member.weight > old_weight ? std::optional(index) : std::nullopt);
  }
  return next;
}

Ring Ring::without(NodeId id) const {
  const Member* leaver = find(id);
  if (leaver == nullptr) return *this;
  const auto index = leaver - members.data();
  Ring next = *this;
  ++next.epoch;
  next.members.erase(next.members.begin() + index);
  for (auto& level : next.owners) {
    for (std::uint16_t& owner : level) {
      if (owner == index) {
        owner = no_owner;
      } else if (owner > index) {
        --owner;
      }
    }
  }
  rebalance(next, std::nullopt);
  return next;
}

void Ring::validate() const {
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) fail(Code::corrupt, "the ring of epoch {} has {}", epoch, fault);
  };
  require(members.size() <= max_members, "too many members");
  std::set<NodeId> ids;
  std::set<std::string_view> names;
  for (const Member& member : members) {
    require(ids.insert(member.id).second && names.insert(member.name).second, "a member twice");
    require(is_weight(member.weight), "a weight out of range");
  }
  require(owners.size() == (members.empty() ? 0 : bucket_count_levels), "the wrong bucket counts");
  for (std::size_t level = 0; level < owners.size(); ++level) {
    require(owners[level].size() == std::size_t{1} << level, "the wrong bucket counts");
    require(std::ranges::max(owners[level]) < members.size(), "an owner that is no member");
  }
}

}  // namespace hh

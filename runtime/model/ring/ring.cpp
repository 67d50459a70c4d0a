#include "runtime/model/ring/ring.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/ring/rebalance.hpp"

namespace hh {
namespace {

bool is_weight(double weight) { return weight >= min_weight && weight <= max_weight; }

}  // namespace

std::vector<Member> Ring::everyone() const {
  std::vector<Member> all = members;
  all.insert(all.end(), leavers.begin(), leavers.end());
  return all;
}

bool Ring::is_leaving(NodeId id) const { return std::ranges::count(leavers, id, &Member::id) > 0; }

bool Ring::was_removed(NodeId id) const { return std::ranges::count(removed, id) > 0; }

const Member* Ring::find(NodeId id) const {
  for (const auto* list : {&members, &leavers}) {
    if (const auto found = std::ranges::find(*list, id, &Member::id); found != list->end()) {
      return &*found;
    }
  }
  return nullptr;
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
  if (was_removed(member.id)) {
    fail(Code::conflict, "{} was removed from the cluster; to add it again, empty its data folder",
         member.name);
  }
  const std::vector<Member> all = everyone();
  const auto namesake = std::ranges::find(all, member.name, &Member::name);
  if (namesake != all.end() && namesake->id != member.id) {
    fail(Code::conflict,
         "the cluster has another node named {}; choose a new name, or start this node with that "
         "one's data folder",
         in_quotes(member.name));
  }
  Ring next = *this;
  if (is_leaving(member.id)) {
    *std::ranges::find(next.leavers, member.id, &Member::id) = member;
    return next;
  }
  const auto index = static_cast<std::size_t>(std::ranges::find(members, member.id, &Member::id) -
                                              members.begin());
  const double old_weight = index < members.size() ? members[index].weight : 0;
  if (index == max_members) {
    fail(Code::invalid, "a cluster has at most {} nodes", format_count(max_members));
  }
  if (index == members.size()) next.members.emplace_back();
  const bool changes_zone = std::exchange(next.members[index], member).zone != member.zone;
  if (member.weight != old_weight || changes_zone) ++next.epoch;
  if (member.weight != old_weight)
    rebalance(next, member.weight > old_weight ? std::optional(index) : std::nullopt);
  return next;
}

Ring Ring::without(NodeId id) const {
  const Member* leaver = find(id);
  if (leaver == nullptr || is_leaving(id)) return *this;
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

Ring Ring::with_leaver(NodeId id) const {
  if (is_leaving(id)) return *this;
  Ring next = without(id);
  next.leavers.push_back(member(id));
  return next;
}

Ring Ring::forgetting(NodeId leaver) const {
  Ring next = *this;
  if (std::erase_if(next.leavers, [&](const Member& m) { return m.id == leaver; }) == 0)
    return next;
  if (next.removed.size() == max_members) next.removed.erase(next.removed.begin());
  next.removed.push_back(leaver);
  return next;
}

void Ring::validate() const {
  const auto require = [&](bool holds, std::string_view fault) {
    if (!holds) fail(Code::corrupt, "the ring of epoch {} has {}", epoch, fault);
  };
  require(members.size() <= max_members, "too many members");
  const std::vector<Member> all = everyone();
  std::set<NodeId> ids;
  std::set<std::string_view> names;
  for (const Member& member : all) {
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

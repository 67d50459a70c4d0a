#include "runtime/model/ring/rebalance.hpp"

#include <algorithm>
#include <cmath>
#include <span>

namespace hh {
namespace {

// One member's buckets at one bucket count. All is in integers, so that ties are real ties.
struct Holding {
  std::int64_t weight = 0;
  std::int64_t least = 0;  // Its share, rounded down,
  std::int64_t most = 0;   // and up.
  std::int64_t held = 0;
  std::int64_t target = 0;
  std::int64_t nested = 0;  // Buckets that are halves of its own at the next lower count.
};

// Compares buckets per weight, had `a` and `b` that many more. Of two that are equally full, the
// fuller has more buckets that cannot nest.
bool is_fuller(const Holding& a, const Holding& b, std::int64_t more) {
  return std::pair((a.target + more) * b.weight, a.target - a.nested) >
         std::pair((b.target + more) * a.weight, b.target - b.nested);
}

Holding* fullest_giver(std::vector<Holding>& holdings) {
  Holding* best = nullptr;
  for (Holding& holding : holdings) {
    if (holding.target == holding.least) continue;
    if (best == nullptr || is_fuller(holding, *best, 0)) best = &holding;
  }
  return best;
}

Holding* emptiest_taker(std::vector<Holding>& holdings) {
  Holding* best = nullptr;
  for (Holding& holding : holdings) {
    if (holding.target == holding.most) continue;
    if (best == nullptr || is_fuller(*best, holding, 1)) best = &holding;
  }
  return best;
}

std::vector<Holding> holdings_of(const std::vector<Member>& members,
                                 std::span<const std::uint16_t> owners,
                                 std::span<const std::uint16_t> coarser) {
  std::vector<Holding> holdings(members.size());
  std::int64_t total_weight = 0;
  for (std::size_t i = 0; i < members.size(); ++i) {
    holdings[i].weight = std::llround(members[i].weight * 1e6);
    total_weight += holdings[i].weight;
  }
  for (Holding& holding : holdings) {
    const std::int64_t share = holding.weight * std::ssize(owners);
    holding.least = share / total_weight;
    holding.most = (share + total_weight - 1) / total_weight;
  }
  for (const std::uint16_t owner : owners) {
    if (owner != no_owner) ++holdings[owner].held;
  }
  for (const std::uint16_t owner : coarser) holdings[owner].nested += 2;
  return holdings;
}

void set_targets(std::vector<Holding>& holdings, std::int64_t buckets,
                 std::optional<std::size_t> grown) {
  std::int64_t assigned = 0;
  for (Holding& holding : holdings) {
    holding.target = std::clamp(holding.held, holding.least, holding.most);
    assigned += holding.target;
  }
  // The shares add up to `buckets`, so there is always a giver or a taker.
  for (; assigned > buckets; --assigned) --fullest_giver(holdings)->target;
  for (; assigned < buckets; ++assigned) ++emptiest_taker(holdings)->target;
  if (!grown) return;

  // Or else a light node would keep a bucket for good while a heavy joiner stood empty.
  Holding& taker = holdings[*grown];
  Holding* giver = fullest_giver(holdings);
  if (giver != nullptr && taker.target < taker.most &&
      (taker.target + 1) * giver->weight < giver->target * taker.weight) {
    --giver->target;
    ++taker.target;
  }
}

// The targets fix how many buckets move, which leaves a free choice of which. It is spent on
// keeping bucket b of 2B with bucket b mod B of B, so that tables of unequal counts join locally.
void move_buckets(std::vector<Holding>& holdings, std::span<std::uint16_t> owners,
                  std::span<const std::uint16_t> coarser) {
  const auto parent_owner = [&](std::size_t b) {
    return coarser.empty() ? no_owner : coarser[b % coarser.size()];
  };
  const auto may_go = [&](std::size_t b) {
    return owners[b] == no_owner || holdings[owners[b]].held > holdings[owners[b]].target;
  };
  const auto wants = [&](std::uint16_t member) {
    return member != no_owner && holdings[member].held < holdings[member].target;
  };
  const auto give = [&](std::size_t b, std::uint16_t member) {
    if (owners[b] != no_owner) --holdings[owners[b]].held;
    ++holdings[member].held;
    owners[b] = member;
  };
  for (std::size_t b = 0; b < owners.size(); ++b) {
    if (may_go(b) && wants(parent_owner(b))) give(b, parent_owner(b));
  }
  std::uint16_t taker = 0;
  for (const bool even_if_nested : {false, true}) {
    for (std::size_t b = 0; b < owners.size(); ++b) {
      if (!may_go(b) || (owners[b] == parent_owner(b) && !even_if_nested)) continue;
      while (!wants(taker)) ++taker;
      give(b, taker);
    }
  }
}

}  // namespace

void rebalance(Ring& ring, std::optional<std::size_t> grown) {
  if (ring.members.empty()) {
    ring.owners.clear();
    return;
  }
  ring.owners.resize(bucket_count_levels);
  std::span<const std::uint16_t> coarser;
  for (std::size_t level = 0; level < bucket_count_levels; ++level) {
    std::vector<std::uint16_t>& owners = ring.owners[level];
    owners.resize(std::size_t{1} << level, no_owner);
    std::vector<Holding> holdings = holdings_of(ring.members, owners, coarser);
    set_targets(holdings, std::ssize(owners), grown);
    move_buckets(holdings, owners, coarser);
    coarser = owners;
  }
}

}  // namespace hh

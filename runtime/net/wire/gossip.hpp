// Small versioned facts that spread from node to node.
//
// Each fact has a position, a hash of what it is about. Two nodes compare digests of ranges of
// positions, split a range that differs into sixteen, and swap the facts of ranges that are small.
// So a round costs what differs, not what is known; and a message is capped even then.
#pragma once

#include <map>
#include <tuple>

#include "runtime/base/env.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

using FactTopic = wire::News::Topic;
using Subject = Id<struct SubjectTag>;

template <class IdType>
Subject subject_of(IdType id) {
  return {id.high, id.low};
}

struct Fact {
  FactTopic topic{};
  Subject subject;
  std::uint64_t version = 0;
  std::string value;
};

// Belongs to one actor.
class Facts {
 public:
  static constexpr std::size_t max_message_items = 2048;
  static constexpr int max_exchanges = 4;  // Enough to reach any one of 16 million facts.

  explicit Facts(Random& random) : random_(random) {}

  void learn(Fact fact);  // Keeps the higher version.
  // For the node that a fact is about. It outbids even what it said before a restart.
  void state(FactTopic topic, Subject subject, std::string value);
  std::vector<Fact> about(FactTopic topic) const;
  std::uint64_t digest() const { return digest_; }

  Future<> gossip_with(Peers& peers, Member peer);
  void answer(wire::News::Reader in, wire::News::Builder out);

 private:
  using Key = std::tuple<std::uint64_t, FactTopic, Subject>;  // The position comes first.
  struct Known {
    Fact fact;
    std::uint64_t digest = 0;
  };
  struct Range;
  struct Reply;

  static Key key_of(FactTopic topic, Subject subject);
  std::vector<const Known*> in_range(const Range& range) const;
  void compare(const Range& theirs, Reply& reply) const;

  Random& random_;
  std::map<Key, Known> known_;
  std::uint64_t digest_ = 0;
};

}  // namespace hh

// What a node asks other nodes because it cannot take ZooKeeper's word, or its own clock's.
//
// A ZooKeeper that was restored from an old backup looks like any other. A node that has the lost
// commits notices, and stops; but one that missed them would serve without them, and give their
// versions to other commits. So a node that starts, or has been out of touch, serves only once one
// of these shows that nothing is missing:
//
//  - A node that has stayed in touch answers.
//  - All members but one answer. Each commit is on two, so one of them would have it.
//  - Those that answer include all of each one's companions: the nodes that were up when it lost
//    touch. There must be two, and none may have answered another node since. Then no other node
//    can have started, and so none has committed.
#pragma once

#include "runtime/meta/catalog/node.hpp"

namespace hh {

// Of each commit record and directory, if the cluster has as many nodes.
constexpr std::size_t least_metadata_copies = 2;

// Each answer's clock is noted.
std::vector<Future<Answer<wire::Ping>>> ping_each(const Node& node,
                                                  const std::vector<Member>& others);
void answer_ping(const Node& node, wire::Ping::Reader in, wire::Ping::Reply::Builder out);

Future<> read_zookeepers_clock(const Node& node);
// Notes ZooKeeper's clock, and those of the nodes that answer.
Future<> compare_clocks(const Node& node, std::vector<Member> others);

// Throws `conflict` if ZooKeeper is behind a node, and `unavailable` if too few answer to tell.
Future<> check_zookeeper_with_witnesses(const Node& node);

// While ZooKeeper is away: lets begun work go on if enough nodes know of no newer permissions.
Future<> check_permissions_with_witnesses(const Node& node);

}  // namespace hh

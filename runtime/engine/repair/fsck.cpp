#include "runtime/engine/repair/fsck.hpp"

namespace hh {
namespace {

Future<CopyCheck> ask_every_node(const Node& node, std::vector<Member> nodes, bool repair) {
  const auto answers = node.peers.call_each<wire::CheckCopies>(
      nodes, [&](auto out) { repair ? out.setRepair() : out.setVerify(); });
  CopyCheck check;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (const auto error = co_await failure_of(answers[i])) {
      check.left.push_back({nodes[i].name, error->what()});
      continue;
    }
    const auto answer = answers[i].take();
    check.copies += answer.get().getCopies();
    check.bytes += answer.get().getBytes();
    for (const auto fault : answer.get().getFaults())
      check.left.push_back({nodes[i].name, text_of(fault)});
  }
  co_return check;
}

}  // namespace

Future<CopyCheck> check_all_copies(const Node& node, bool repair) {
  const ClusterView view = co_await node.membership.refresh();
  const std::vector<Member> nodes = view.live_nodes();
  CopyCheck check = co_await ask_every_node(node, nodes, false);
  auto found = check.left;
  if (repair) {
    // Twice, as a surplus copy can go only after other nodes have fetched theirs.
    co_await ask_every_node(node, nodes, true);
    co_await ask_every_node(node, nodes, true);
    check = co_await ask_every_node(node, nodes, false);
  }
  check.found = std::move(found);
  co_return check;
}

}  // namespace hh

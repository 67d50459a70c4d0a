#include "runtime/catalog/node.hpp"

namespace hh {

Future<HistoryRef> Histories::load_head(Commit head) {
  HistoryRef history = co_await load(head.table, head.version);
  if (history->commit(head.version).transaction != head.transaction) {
    fail(
        Code::corrupt,
        "this node and ZooKeeper differ on version {} of {}; was ZooKeeper restored from a backup?",
        raw(head.version), head.name.full());
  }
  co_return history;
}

}  // namespace hh

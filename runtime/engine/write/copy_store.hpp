#pragma once

#include <map>

#include "runtime/engine/write/attempt.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

void encode_copies(const std::map<PartId, std::uint64_t>& sizes,
                   capnp::List<wire::Copy>::Builder out);

// The copies that this node receives in one attempt. Belongs to the part writer actor.
class CopyStore : public std::enable_shared_from_this<CopyStore> {
 public:
  CopyStore(const Node& node, AttemptRef attempt) : node_(node), attempt_(std::move(attempt)) {}

  // Makes the folder. store() never does, so bytes that come late cannot undo a clean-up.
  Future<> open();
  Future<> store(Call<wire::StoreCopy> call);
  Future<std::map<PartId, std::uint64_t>> seal();  // The sizes of the copies, now durable.

 private:
  struct Incoming {
    std::shared_ptr<File> file;
    std::uint64_t bytes = 0;
  };

  std::string folder() const { return node_.folder.parts(attempt_->table, attempt_->transaction); }

  const Node& node_;
  const AttemptRef attempt_;
  std::map<PartId, Incoming> incoming_;
  std::map<PartId, std::uint64_t> synced_;
  std::uint64_t bytes_since_sync_ = 0;
};

}  // namespace hh

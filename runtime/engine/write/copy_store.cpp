#include "runtime/engine/write/copy_store.hpp"

namespace hh {
namespace {

// A disk may keep what start_sync() sends it in a cache until some file is synced. Doing that now
// and then leaves little for the last syncs, which the client waits for with nothing else to do.
constexpr std::uint64_t most_bytes_between_syncs = 16 * mib;

}  // namespace

void encode_copies(const std::map<PartId, std::uint64_t>& sizes,
                   capnp::List<wire::Copy>::Builder out) {
  unsigned i = 0;
  for (const auto& [part, bytes] : sizes) {
    encode(part, out[i].initPart());
    out[i++].setBytes(bytes);
  }
}

Future<> CopyStore::open() {
  const auto self = shared_from_this();
  co_await run_on(node_.env.writing, [&] { node_.env.disk.make_folders(folder()); });
}

Future<> CopyStore::store(Call<wire::StoreCopy> call) {
  const auto self = shared_from_this();
  const auto part = decode_id<PartId>(call.get().getPart());
  const bool last = call.get().getLast();
  // It is out of the map while it is written, so a failed or repeated write cannot be built on.
  auto entry = incoming_.extract(part);
  Incoming copy = entry ? std::move(entry.mapped()) : Incoming{};
  if (call.get().getOffset() != copy.bytes) {
    fail(Code::unavailable, "bytes of part {} came out of order", part.hex());
  }
  bytes_since_sync_ += call.attachment.size();
  const bool syncs = last || bytes_since_sync_ >= most_bytes_between_syncs;
  if (syncs) bytes_since_sync_ = 0;
  bool is_spare = false;
  for (const auto id : call.get().getSpares()) is_spare |= decode_id<NodeId>(id) == node_.self.id;
  co_await run_on(node_.env.writing, [&] {
    if (!copy.file) {
      copy.file =
          node_.env.disk.create(node_.folder.part(attempt_->table, attempt_->transaction, part));
    }
    copy.file->write(copy.bytes, call.attachment.view());
    if (syncs) {
      copy.file->sync();
    } else {
      copy.file->start_sync();
    }
    if (is_spare) copy.file->uncache();
    if (last) copy.file.reset();
  });
  copy.bytes += call.attachment.size();
  if (last) {
    synced_[part] = copy.bytes;
  } else {
    incoming_[part] = std::move(copy);
  }
}

Future<std::map<PartId, std::uint64_t>> CopyStore::seal() {
  const auto self = shared_from_this();
  auto sealed = std::exchange(synced_, {});
  if (!sealed.empty()) {
    co_await run_on(node_.env.writing,
                    [&] { sync_folders(node_.env.disk, node_.folder, folder()); });
  }
  co_return sealed;
}

}  // namespace hh

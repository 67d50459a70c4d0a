#include "runtime/engine/write/copy_store.hpp"

namespace hh {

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
  co_await run_on(node_.env.writing, [&] {
    if (!copy.file) {
      copy.file =
          node_.env.disk.create(node_.folder.part(attempt_->table, attempt_->transaction, part));
    }
    copy.file->write(copy.bytes, call.attachment.view());
    if (last) {
      std::exchange(copy.file, nullptr)->sync();
    } else {
      copy.file->start_sync();
    }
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

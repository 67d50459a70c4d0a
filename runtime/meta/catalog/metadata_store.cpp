#include "runtime/meta/catalog/metadata_store.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <charconv>

#include "runtime/meta/catalog/envelope.hpp"

namespace hh {
namespace {

void refuse_if_newer(Disk& disk, const std::string& path) {
  constexpr std::uint64_t any_type = 0;  // The format is checked before the type.
  try {
    const auto file = disk.open(path);
    if (claims_newer_format(file->read({0, envelope_header_bytes}))) {
      unseal(any_type, file->read({0, file->size()}));
    }
  } catch (const Error& error) {
    // Any other fault is for the file's reader to deal with.
    if (error.code() == Code::unsupported) throw error.within(path);
  }
}

constexpr std::size_t reply_bytes = 8 * mib;
constexpr std::uint64_t reply_versions = 4096;

}  // namespace

void refuse_newer_files(Disk& disk, const DataFolder& folder) {
  for (const auto& path : {folder.identity(), folder.ring(), folder.directory()}) {
    refuse_if_newer(disk, path);
  }
  std::vector<std::string> parents{folder.directory_pages(), folder.audited_changes(),
                                   folder.audited_refusals()};
  for (const auto table : list_ids<TableId>(disk, folder.tables())) {
    parents.insert(parents.end(),
                   {folder.commits(table), folder.manifests(table), folder.checkpoints(table)});
  }
  for (const std::string& parent : parents) {
    for (const std::string& name : disk.list(parent)) {
      refuse_if_newer(disk, fmt::format("{}/{}", parent, name));
    }
  }
}

std::optional<Bytes> MetadataStore::read_sound(std::uint64_t type_id,
                                               const std::string& path) const {
  try {
    auto envelope = read_whole(env_.disk, path);
    if (envelope) unseal(type_id, *envelope);
    return envelope;
  } catch (const Error& error) {
    if (error.code() == Code::unsupported) throw error.within(path);
    spdlog::warn("{}: {}", path, error.what());
    return std::nullopt;
  }
}

std::optional<Bytes> MetadataStore::read_manifest(TableId table, TransactionId transaction) const {
  return read_sound(capnp::typeId<schema::Manifest>(), folder_.manifest(table, transaction));
}

std::optional<Commit> MetadataStore::commit(TableId table, Version version) const {
  const auto envelope = read_sound(capnp::typeId<schema::Commit>(), folder_.commit(table, version));
  if (!envelope) return std::nullopt;
  return unseal_commit(*envelope);
}

void MetadataStore::save_one(const std::string& path, const Bytes& envelope,
                             std::uint64_t type_id) const {
  if (!read_sound(type_id, path)) write_whole(env_, folder_, path, envelope);
}

std::vector<Commit> MetadataStore::save(TableId table, const Metadata& metadata) const {
  env_.disk.make_folders(folder_.manifests(table));
  env_.disk.make_folders(folder_.commits(table));
  for (const Bytes& envelope : metadata.manifests) {
    const auto manifest = unseal<schema::Manifest>(envelope);
    const auto transaction = decode_id<TransactionId>(manifest.get().getTransaction());
    save_one(folder_.manifest(table, transaction), envelope, capnp::typeId<schema::Manifest>());
  }
  std::vector<Commit> commits;
  for (const Bytes& envelope : metadata.commits) {
    const Commit& incoming = commits.emplace_back(unseal_commit(envelope));
    if (const auto held = commit(table, incoming.version);
        held && held->transaction != incoming.transaction) {
      fail(Code::corrupt, "this node has another version {} of {}; was ZooKeeper restored?",
           raw(incoming.version), incoming.name.full());
    }
    // No crash may keep a record and lose the one before it: recovery trusts the newest.
    if (commits.size() > 1) env_.disk.sync_folder(folder_.commits(table));
    save_one(folder_.commit(table, incoming.version), envelope, capnp::typeId<schema::Commit>());
  }
  // Also when nothing was written: whoever wrote it may not have got this far.
  if (!metadata.manifests.empty()) env_.disk.sync_folder(folder_.manifests(table));
  if (!metadata.commits.empty()) env_.disk.sync_folder(folder_.commits(table));
  sync_folders(env_.disk, folder_, folder_.table(table));
  return commits;
}

std::vector<Entry> MetadataStore::entries(TableId table, Version first, Version last) const {
  std::vector<Entry> entries;
  for (Version version = first; version <= last; version = next(version)) {
    const auto record = commit(table, version);
    const auto manifest = record ? read_manifest(table, record->transaction) : std::nullopt;
    if (!manifest) break;
    entries.push_back({*record, std::make_shared<Manifest>(unseal_manifest(*manifest))});
  }
  return entries;
}

Metadata MetadataStore::envelopes(TableId table, Version first, Version last,
                                  TransactionId first_transaction) const {
  Metadata found;
  std::size_t bytes = 0;
  last = std::min(last, Version{raw(first) + reply_versions});
  for (Version version = first; version <= last && bytes < reply_bytes; version = next(version)) {
    TransactionId transaction = version == first ? first_transaction : TransactionId{};
    if (auto record = read_sound(capnp::typeId<schema::Commit>(), folder_.commit(table, version))) {
      transaction = unseal_commit(*record).transaction;
      found.commits.push_back(std::move(*record));
    }
    if (auto manifest = read_manifest(table, transaction)) {
      bytes += manifest->size();
      found.manifests.push_back(std::move(*manifest));
    }
  }
  return found;
}

void MetadataStore::save_checkpoint(TableId table, const Bytes& envelope) const {
  const Commit last = decode(unseal<schema::Checkpoint>(envelope).get().getCommit());
  env_.disk.make_folders(folder_.checkpoints(table));
  save_one(folder_.checkpoint(table, last.version), envelope, capnp::typeId<schema::Checkpoint>());
  sync_folders(env_.disk, folder_, folder_.checkpoints(table));
  save(table, {{}, {seal(last)}});
}

std::optional<Checkpoint> MetadataStore::checkpoint(TableId table, Version after) const {
  for (const Version version : numbers_in(folder_.checkpoints(table))) {
    if (version <= after) break;
    const auto envelope =
        read_sound(capnp::typeId<schema::Checkpoint>(), folder_.checkpoint(table, version));
    if (envelope) return unseal_checkpoint(*envelope);
  }
  return std::nullopt;
}

Version MetadataStore::newest_checkpoint(TableId table) const {
  const std::vector<Version> versions = numbers_in(folder_.checkpoints(table));
  return versions.empty() ? Version{} : versions.front();
}

void MetadataStore::remove_records_before(TableId table, Version version) const {
  for (const Version old : numbers_in(folder_.checkpoints(table))) {
    if (old < version) env_.disk.remove(folder_.checkpoint(table, old));
  }
  env_.disk.sync_folder(folder_.checkpoints(table));
  for (const Version old : versions(table)) {
    if (old < version) env_.disk.remove(folder_.commit(table, old));
  }
}

std::vector<Version> MetadataStore::versions(TableId table) const {
  return numbers_in(folder_.commits(table));
}

std::vector<Version> MetadataStore::numbers_in(const std::string& folder) const {
  std::vector<Version> versions;
  for (const std::string& name : env_.disk.list(folder)) {
    std::uint64_t number = 0;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number > 0) versions.push_back(Version{number});
  }
  std::ranges::sort(versions, std::greater{});
  return versions;
}

std::vector<Commit> MetadataStore::newest_commits() const {
  std::vector<Commit> newest;
  for (const auto table : list_ids<TableId>(env_.disk, folder_.tables())) {
    for (const Version version : versions(table)) {
      if (auto record = commit(table, version)) {
        newest.push_back(std::move(*record));
        break;
      }
    }
  }
  return newest;
}

}  // namespace hh

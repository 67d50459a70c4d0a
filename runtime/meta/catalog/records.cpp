#include "runtime/meta/catalog/records.hpp"

#include <algorithm>

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/meta/catalog/envelope.hpp"

namespace hh {
namespace {

void encode_origin(const Origin& origin, schema::Commit::Origin::Builder out) {
  encode(origin.lineage, out.initLineage());
  out.setTerm(origin.term);
  out.setRole(origin.role);
  encode(origin.imported, out.initImported());
  encode(origin.cluster, out.initCluster());
  out.setEvent(origin.event);
  encode(origin.transaction, out.initTransaction());
}

Origin decode_origin(schema::Commit::Origin::Reader in) {
  return {decode_id<TableId>(in.getLineage()),
          in.getTerm(),
          in.getRole(),
          decode_id<TableId>(in.getImported()),
          decode_id<ClusterId>(in.getCluster()),
          in.getEvent(),
          decode_id<TransactionId>(in.getTransaction())};
}

Receipt receipt_of(schema::Checkpoint::Publish::Reader in) {
  const Manifest manifest{.publish_id = text_of(in.getPublishId()),
                          .input_digest = text_of(in.getInputDigest())};
  return Entry{decode(in.getCommit()), std::make_shared<Manifest>(manifest)}.receipt();
}

}  // namespace

void Manifest::change_ids(const Receipts& before, const Receipts& after) {
  for (const auto& [id, receipt] : before) {
    if (!after.contains(id)) ids_removed.push_back(id);
  }
  for (const auto& [id, receipt] : after) {
    const auto known = before.find(id);
    if (known == before.end() || known->second.input_digest != receipt.input_digest ||
        known->second.rows_digest != receipt.rows_digest)
      ids_added.push_back(receipt);
  }
}

std::uint32_t Manifest::format() const {
  const bool has_boxes =
      std::ranges::any_of(added, [](const Part& part) { return !part.box.grid.empty(); });
  const bool changes_rows = !marks.empty() || (layout && !layout->primary_key.empty());
  const bool is_sorted = !segments.empty() || replaces_from != Version{};
  return has_boxes || changes_rows || is_sorted || !positions.empty() ? 2 : 1;
}

Receipt Entry::receipt() const {
  // A checkpoint has its own commit's among the others.
  const auto own =
      std::ranges::find(manifest->ids_added, commit.transaction, &Receipt::transaction);
  if (own != manifest->ids_added.end()) return *own;
  return {.id = manifest->publish_id,
          .input_digest = manifest->input_digest,
          .rows_digest = manifest->rows_digest,
          .transaction = commit.transaction,
          .version = commit.version,
          .time_ms = commit.time_ms,
          .rows = commit.rows_added,
          .parts = commit.parts_added,
          .bytes = commit.bytes_added,
          .replaced_rows = commit.rows_removed,
          .created = commit.change == Change::CREATE};
}

void check_version(const TableName& name, const Commit& current, std::optional<Version> wanted) {
  if (!wanted || (*wanted <= current.version && *wanted >= current.last_asked_for())) return;
  const auto state = [](Version version) {
    return version == Version{} ? "absent" : fmt::format("at version {}", raw(version));
  };
  fail(Code::conflict, "table {} is {}, not {}; nothing was committed", in_quotes(name.full()),
       state(current.version), state(*wanted));
}

void Commit::check_writable() const {
  if (origin.role == TableRole::PRIMARY) return;
  fail(Code::forbidden,
       "table {} is {}, so it takes no changes here; write to its primary, or make it that with "
       "`hh promote`",
       in_quotes(name.full()), is_replica() ? "a replica" : "demoted");
}

void check_fit_for_new_table(const TableName& name) {
  if (const std::string clean = clean_name(name.table); clean != name.table) {
    fail(Code::invalid, "table {} was dropped, and no new one can be spelled so; write {}",
         in_quotes(name.full()), in_quotes(TableName{name.project, clean}.full()));
  }
}

std::string_view role_name(TableRole role) {
  if (role == TableRole::PRIMARY) return "primary";
  return role == TableRole::DEMOTED ? "demoted" : "replica";
}

Bytes seal(const Manifest& manifest) {
  const auto fill = [&](schema::Manifest::Builder out) {
    encode(manifest.table, out.initTable());
    encode(manifest.transaction, out.initTransaction());
    if (manifest.layout) encode(*manifest.layout, out.initLayout());
    encode_all(manifest.added, out.initAdded(manifest.added.size()));
    encode_all(manifest.removed, out.initRemoved(manifest.removed.size()));
    out.setRemovesAll(manifest.removes_all);
    out.setPublishId(manifest.publish_id);
    out.setInputDigest(manifest.input_digest);
    if (manifest.annotations) encode(*manifest.annotations, out.initAnnotations());
    out.setRowsDigest(manifest.rows_digest);
    encode_all(manifest.ids_added, out.initIdsAdded(manifest.ids_added.size()));
    encode_texts(manifest.ids_removed, out.initIdsRemoved(manifest.ids_removed.size()));
    encode_all(manifest.segments, out.initSegments(manifest.segments.size()));
    out.setReplacesFrom(raw(manifest.replaces_from));
    encode_all(manifest.marks, out.initMarks(manifest.marks.size()));
    encode_all(manifest.past, out.initPast(manifest.past.size()));
    encode(manifest.positions, out.initPositions(manifest.positions.size()));
  };
  return seal<schema::Manifest>(fill, manifest.format());
}

Manifest unseal_manifest(const Bytes& envelope) {
  const auto message = unseal<schema::Manifest>(envelope);
  const auto in = message.get();
  Manifest manifest{.table = decode_id<TableId>(in.getTable()),
                    .transaction = decode_id<TransactionId>(in.getTransaction()),
                    .added = decode_all(in.getAdded()),
                    .removes_all = in.getRemovesAll(),
                    .publish_id = text_of(in.getPublishId()),
                    .input_digest = text_of(in.getInputDigest()),
                    .rows_digest = text_of(in.getRowsDigest()),
                    .ids_added = decode_all(in.getIdsAdded()),
                    .ids_removed = decode_texts(in.getIdsRemoved()),
                    .segments = decode_all(in.getSegments()),
                    .replaces_from = Version{in.getReplacesFrom()},
                    .marks = decode_all(in.getMarks()),
                    .past = decode_all(in.getPast()),
                    .positions = decode(in.getPositions()),
                    .crc = envelope_crc(envelope)};
  if (in.hasLayout()) manifest.layout = std::make_shared<Layout>(decode(in.getLayout()));
  if (in.hasAnnotations())
    manifest.annotations = std::make_shared<Annotations>(decode(in.getAnnotations()));
  for (const auto id : in.getRemoved()) manifest.removed.push_back(decode_id<PartId>(id));
  return manifest;
}

Bytes seal(const Commit& commit) {
  return seal<schema::Commit>([&](schema::Commit::Builder out) { encode(commit, out); });
}

Commit unseal_commit(const Bytes& envelope) {
  return decode(unseal<schema::Commit>(envelope).get());
}

Bytes seal(const Checkpoint& checkpoint) {
  const Manifest& state = *checkpoint.state.manifest;
  const auto fill = [&](schema::Checkpoint::Builder out) {
    encode(checkpoint.state.commit, out.initCommit());
    encode(*state.layout, out.initLayout());
    if (state.annotations) encode(*state.annotations, out.initAnnotations());
    encode_all(state.added, out.initParts(state.added.size()));
    encode_all(state.ids_added, out.initReceipts(state.ids_added.size()));
    encode_all(state.segments, out.initSegments(state.segments.size()));
    encode_all(state.marks, out.initMarks(state.marks.size()));
    encode(state.positions, out.initPositions(state.positions.size()));
  };
  return seal<schema::Checkpoint>(fill, state.format());
}

Checkpoint unseal_checkpoint(const Bytes& envelope) {
  const auto message = unseal<schema::Checkpoint>(envelope);
  const auto in = message.get();
  const Commit commit = decode(in.getCommit());
  const auto state = std::make_shared<Manifest>(
      Manifest{.table = commit.table,
               .transaction = commit.transaction,
               .layout = std::make_shared<Layout>(decode(in.getLayout())),
               .added = decode_all(in.getParts()),
               .annotations = std::make_shared<Annotations>(decode(in.getAnnotations())),
               .ids_added = decode_all(in.getReceipts()),
               .segments = decode_all(in.getSegments()),
               .marks = decode_all(in.getMarks()),
               .positions = decode(in.getPositions())});
  for (const auto publish : in.getPublishes()) state->ids_added.push_back(receipt_of(publish));
  return {{commit, state}};
}

Bytes seal(const Ring& ring) {
  const bool has_zones =
      std::ranges::any_of(ring.members, [](const Member& member) { return !member.zone.empty(); });
  return seal<schema::Ring>([&](schema::Ring::Builder out) { encode(ring, out); },
                            has_zones ? 2 : 1);
}

Ring unseal_ring(const Bytes& envelope) { return decode(unseal<schema::Ring>(envelope).get()); }

void encode(const Commit& commit, schema::Commit::Builder out) {
  encode(commit.table, out.initTable());
  out.setVersion(raw(commit.version));
  out.setEvent(commit.event);
  out.setChange(commit.change);
  out.setProject(commit.name.project);
  out.setName(commit.name.table);
  out.setTimeMs(commit.time_ms);
  encode(commit.transaction, out.initTransaction());
  encode(commit.previous_transaction, out.initPreviousTransaction());
  out.setManifestCrc(commit.manifest_crc);
  out.setLayoutVersion(raw(commit.layout_version));
  out.setRows(commit.rows);
  out.setBytes(commit.bytes);
  out.setParts(commit.parts);
  out.setOldestVersion(raw(commit.oldest));
  auto settings = out.initSettings();
  settings.setRetentionSeconds(commit.settings.retention_s);
  encode(commit.settings.sort_by, settings.initSortBy(commit.settings.sort_by.size()));
  settings.setAutoCompact(commit.settings.auto_compact);
  encode(commit.settings.notation, settings.initNotation());
  out.setRowsAdded(commit.rows_added);
  out.setRowsRemoved(commit.rows_removed);
  out.setPartsAdded(commit.parts_added);
  out.setPartsRemoved(commit.parts_removed);
  out.setBytesAdded(commit.bytes_added);
  out.setAnnotationsVersion(raw(commit.annotations_version));
  out.setKeptBytes(commit.kept_bytes);
  if (!commit.user.empty()) out.setUser(commit.user);
  out.setContentVersion(raw(commit.content_version));
  out.setLatestMs(commit.latest_ms);
  out.setUpkeepVersions(commit.upkeep_versions);
  if (commit.origin != Origin{}) encode_origin(commit.origin, out.initOrigin());
}

Commit decode(schema::Commit::Reader in) {
  if (in.getChange() > Change::DEMOTE || in.getOrigin().getRole() > TableRole::REPLICA) {
    fail(Code::unsupported, "a newer version has changed this table; upgrade this program");
  }
  return {.table = decode_id<TableId>(in.getTable()),
          .version = Version{in.getVersion()},
          .event = in.getEvent(),
          .change = in.getChange(),
          .name = {text_of(in.getProject()), text_of(in.getName())},
          .time_ms = in.getTimeMs(),
          .transaction = decode_id<TransactionId>(in.getTransaction()),
          .previous_transaction = decode_id<TransactionId>(in.getPreviousTransaction()),
          .manifest_crc = in.getManifestCrc(),
          .layout_version = Version{in.getLayoutVersion()},
          .rows = in.getRows(),
          .bytes = in.getBytes(),
          .parts = in.getParts(),
          .oldest = Version{in.getOldestVersion()},
          .settings = {in.getSettings().getRetentionSeconds(), decode(in.getSettings().getSortBy()),
                       in.getSettings().getAutoCompact(), decode(in.getSettings().getNotation())},
          .rows_added = in.getRowsAdded(),
          .rows_removed = in.getRowsRemoved(),
          .parts_added = in.getPartsAdded(),
          .parts_removed = in.getPartsRemoved(),
          .bytes_added = in.getBytesAdded(),
          .annotations_version = Version{in.getAnnotationsVersion()},
          .kept_bytes = in.getKeptBytes(),
          .origin = decode_origin(in.getOrigin()),
          .user = text_of(in.getUser()),
          .content_version = Version{in.getContentVersion()},
          .latest_ms = in.getLatestMs(),
          .upkeep_versions = in.getUpkeepVersions()};
}

void encode(const Member& member, schema::Member::Builder out) {
  encode(member.id, out.initId());
  out.setName(member.name);
  out.setWeight(member.weight);
  out.setAddress(member.address);
  out.setUrl(member.url);
  if (!member.zone.empty()) out.setZone(member.zone);
}

Member decode(schema::Member::Reader in) {
  return {decode_id<NodeId>(in.getId()), text_of(in.getName()), in.getWeight(),
          text_of(in.getAddress()),      text_of(in.getUrl()),  text_of(in.getZone())};
}

void encode(const Ring& ring, schema::Ring::Builder out) {
  out.setEpoch(ring.epoch);
  encode_all(ring.members, out.initMembers(ring.members.size()));
  encode_all(ring.leavers, out.initLeavers(ring.leavers.size()));
  encode_all(ring.removed, out.initRemoved(ring.removed.size()));
  out.setRevision(ring.revision);
  auto counts = out.initOwners(ring.owners.size());
  for (unsigned n = 0; n < counts.size(); ++n) {
    auto owners = counts.init(n, ring.owners[n].size());
    for (unsigned b = 0; b < owners.size(); ++b) owners.set(b, ring.owners[n][b]);
  }
}

Ring decode(schema::Ring::Reader in) {
  Ring ring{.epoch = in.getEpoch(),
            .members = decode_all(in.getMembers()),
            .leavers = decode_all(in.getLeavers()),
            .revision = in.getRevision()};
  for (const auto id : in.getRemoved()) ring.removed.push_back(decode_id<NodeId>(id));
  for (const auto list : in.getOwners()) {
    auto& owners = ring.owners.emplace_back(list.size());
    for (unsigned b = 0; b < list.size(); ++b) owners[b] = list[b];
  }
  if (!ring.members.empty()) ring.validate();
  return ring;
}

}  // namespace hh

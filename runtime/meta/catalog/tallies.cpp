#include "runtime/meta/catalog/tallies.hpp"

#include "runtime/meta/catalog/envelope.hpp"

namespace hh {
namespace {

constexpr std::uint64_t tally_records = 256;
constexpr std::size_t most_tallies_a_record = 20'000;
constexpr int most_tally_races = 100;

using Tallies = std::map<std::uint64_t, Tally>;

std::uint64_t tally_hash(const std::string& key) {
  return std::stoull(sha256_hex(key).substr(0, 16), nullptr, 16);
}

std::string tally_path(std::uint64_t hash) {
  return fmt::format("/tallies/{}", hash % tally_records);
}

Tallies tallies_in(const std::optional<Record>& record, std::int64_t now_ms) {
  Tallies tallies;
  if (!record) return tallies;
  const auto message = unseal<schema::Tallies>(record->data);
  for (const auto entry : message.get().getEntries()) {
    if (entry.getEndsMs() > now_ms) tallies[entry.getKey()] = {entry.getCount(), entry.getEndsMs()};
  }
  return tallies;
}

Bytes seal_tallies(const Tallies& tallies) {
  return seal<schema::Tallies>([&](schema::Tallies::Builder out) {
    auto entries = out.initEntries(tallies.size());
    for (unsigned i = 0; const auto& [hash, tally] : tallies) {
      entries[i].setKey(hash);
      entries[i].setCount(tally.count);
      entries[i++].setEndsMs(tally.ends_ms);
    }
  });
}

}  // namespace

Future<std::vector<std::uint64_t>> read_tallies(const Node& node, std::vector<std::string> keys) {
  std::vector<std::uint64_t> counts;
  if (keys.empty()) co_return counts;
  Coordination& zookeeper = node.catalog.zookeeper();
  const auto synced = zookeeper.sync();
  std::map<std::string, Future<std::optional<Record>>> reads;
  for (const std::string& key : keys) {
    if (const std::string path = tally_path(tally_hash(key)); !reads.contains(path))
      reads.emplace(path, zookeeper.get(path));
  }
  co_await synced;
  Tallies all;
  for (const auto& [path, read] : reads) {
    const auto record = co_await read;
    all.merge(tallies_in(record, node.time->now_ms()));
  }
  for (const std::string& key : keys) counts.push_back(all[tally_hash(key)].count);
  co_return counts;
}

Future<> update_tally(const Node& node, std::string key, std::function<void(Tally&)> edit) {
  Coordination& zookeeper = node.catalog.zookeeper();
  const std::uint64_t hash = tally_hash(key);
  const std::string path = tally_path(hash);
  for (int race = 0; race < most_tally_races; ++race) {
    const auto synced = zookeeper.sync();
    const auto record = co_await zookeeper.get(path);
    co_await synced;
    Tallies tallies = tallies_in(record, node.time->now_ms());
    edit(tallies[hash]);
    if (tallies[hash].count == 0) tallies.erase(hash);
    if (tallies.size() > most_tallies_a_record) break;
    std::vector<Write> writes{{record ? Write::Kind::set : Write::Kind::create, path,
                               seal_tallies(tallies),
                               record ? record->revision : Write::any_revision}};
    const Applied made = co_await zookeeper.apply(writes);
    if (made == Applied::yes) co_return;
    if (made == Applied::missing) {
      writes = {{Write::Kind::create, "/tallies"}};
      co_await zookeeper.apply(writes);
    }
    co_await node.env.clock.sleep(Duration(node.env.random.next() % 20));
  }
  fail(Code::busy, "too much is being counted at once; try again");
}

}  // namespace hh

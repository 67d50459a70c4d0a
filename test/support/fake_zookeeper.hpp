// ZooKeeper in memory, for faults that a real one will not produce on demand.
#pragma once

#include <map>

#include "runtime/coordination/coordination.hpp"

namespace hh {

class FakeZooKeeper final : public Coordination {
 public:
  enum class Fault : std::uint8_t { none, lose_request, lose_reply };

  Future<> sync() override { co_return; }

  Future<std::optional<Record>> get(const std::string& path) override {
    const auto found = records.find(path);
    if (found == records.end()) co_return std::nullopt;
    co_return found->second;
  }

  Future<std::vector<std::string>> children(const std::string& path) override {
    std::vector<std::string> names;
    for (const auto& [child, record] : records) {
      if (child.starts_with(path + "/")) names.push_back(child.substr(path.size() + 1));
    }
    co_return names;
  }

  Future<Applied> apply(std::vector<Write> writes) override {
    const bool commits = writes.size() > 1 && writes[1].path == "/cluster";
    if (commits && before_commit) co_await std::exchange(before_commit, nullptr)();
    const Fault fault = commits ? std::exchange(next_commit, Fault::none) : Fault::none;
    if (fault == Fault::lose_request) lost_request = writes;
    const Applied applied = fault == Fault::lose_request ? Applied::yes : apply_now(writes);
    if (fault != Fault::none) fail(Code::unavailable, "connection loss");
    co_return applied;
  }

  Applied apply_now(const std::vector<Write>& writes) {
    auto after = records;
    for (const Write& write : writes) {
      const auto found = after.find(write.path);
      if (write.kind == Write::Kind::create || write.kind == Write::Kind::create_ephemeral) {
        if (!after.emplace(write.path, Record{write.data, 0}).second) return Applied::raced;
        continue;
      }
      if (found == after.end()) return Applied::missing;
      if (write.revision != Write::any_revision && write.revision != found->second.revision) {
        return Applied::raced;
      }
      found->second = {write.data, found->second.revision + 1};
      if (write.kind == Write::Kind::remove) after.erase(found);
    }
    records = std::move(after);
    return Applied::yes;
  }

  std::int64_t session() override { return 0; }

  std::map<std::string, Record> records;
  Fault next_commit = Fault::none;
  std::function<Future<>()> before_commit;  // Runs once, as a commit is on its way.
  std::vector<Write> lost_request;
};

}  // namespace hh

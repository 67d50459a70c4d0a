// A ZooKeeper ensemble as its clients see it: sessions expire, replies get lost, and a read that
// follows no sync may be stale.
#pragma once

#include "test/simulation/network.hpp"
#include "test/support/zookeeper_records.hpp"

namespace hh::sim {

class Ensemble {
 public:
  using Snapshot = std::shared_ptr<const Records>;
  enum class CommitFault : std::uint8_t { none, lose_request, lose_reply, arrive_late };

  explicit Ensemble(World& world);

  Snapshot records() const { return records_; }
  void restore(const Records& backup);  // Without its sessions.
  void go_down(Span span) { down_until_ = world_.now() + span; }
  void expire(std::int64_t session);

  CommitFault next_commit = CommitFault::none;
  std::function<void(const std::string& machine)> after_next_commit;

 private:
  friend class Session;
  bool is_down() const { return world_.now() < down_until_; }
  Applied apply(std::int64_t session, std::vector<Write> writes);
  void expire_silent();

  World& world_;
  Snapshot records_ = std::make_shared<Records>();
  std::map<std::string, std::int64_t> owners_;  // Of ephemeral records.
  std::map<std::int64_t, Instant> heard_;
  std::int64_t last_session_ = 0;
  Instant down_until_;
};

// One process's client.
class Session final : public Coordination {
 public:
  Session(Ensemble& ensemble, Network& network, Process& process);

  Future<> sync() override;
  Future<std::int64_t> wall_ms() override;
  Future<std::optional<Record>> get(const std::string& path) override;
  Future<std::vector<std::string>> children(const std::string& path) override;
  Future<Applied> apply(std::vector<Write> writes) override;
  std::int64_t session() override { return id_; }

 private:
  template <class T, class Serve>
  Future<T> call(const Serve& serve);
  Span in_order(Instant& last);
  bool reachable() const;
  const Records& view();
  void disconnect();
  void keep_in_touch();

  Ensemble& ensemble_;
  Network& network_;
  Process& process_;
  World& world_;
  std::int64_t id_ = 0;
  bool connected_ = false;
  std::uint64_t connection_ = 0;
  Ensemble::Snapshot view_;
  Instant last_request_;
  Instant last_reply_;
};

}  // namespace hh::sim

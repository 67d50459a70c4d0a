// Changes users, tokens, projects and shares, and keeps the node's copy of them and its audit log.
#include <spdlog/spdlog.h>

#include "actors/caf_actor.hpp"
#include "actors/protocols.hpp"
#include "runtime/meta/admin/directory_store.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "runtime/meta/catalog/witnesses.hpp"

namespace hh {
namespace {

constexpr Duration save_interval{1000};
constexpr Duration peers_interval{1000};

class RegistrarState {
 public:
  explicit RegistrarState(const Node& node) : node_(node), store_(node) {}

  Future<> run() {
    ask_peers_while_zookeeper_is_away().detach("asking peers about permissions");
    while (true) {
      co_await node_.env.clock.sleep(save_interval);
      const auto saved = store_.save();
      if (const auto error = co_await failure_of(saved))
        spdlog::debug("registrar: {}", error->what());
    }
  }

  Future<> handle(OpenDirectory request) { return store_.open(std::move(request.admin_token)); }
  Future<DirectoryRef> handle(RefreshDirectory /*request*/) { return refresh_directory(node_); }
  Future<DirectoryRef> handle(ChangeDirectory request) {
    return store_.change(std::move(request.caller), std::move(request.edit));
  }

  Future<Packet> handle(Call<wire::StoreDirectory> call) {
    co_await store_.accept(call);
    co_return call.reply();
  }

  Future<Packet> handle(Call<wire::ReadAudit> call) {
    AuditQuery query{.before_ms = call.get().getBeforeMs(), .limit = call.get().getLimit()};
    for (const auto project : call.get().getProjects()) query.projects.push_back(text_of(project));
    const std::vector<AuditEntry> entries = co_await store_.read_audit(query);
    co_return call.reply([&](auto out) { encode_all(entries, out.initEntries(entries.size())); });
  }

 private:
  Future<> ask_peers_while_zookeeper_is_away() {
    while (true) {
      co_await node_.env.clock.sleep(peers_interval);
      if (node_.contact->is_in_touch(node_.env.clock.now())) continue;
      const auto checked = check_permissions_with_witnesses(node_);
      co_await failure_of(checked);
    }
  }

  const Node& node_;
  DirectoryStore store_;
};

}  // namespace

std::unique_ptr<Registrar> make_registrar(ActorSystem& system, const Node& node) {
  return CafActor<RegistrarState, Registrar>::make(
      system, [&node] { return std::make_shared<RegistrarState>(node); });
}

}  // namespace hh

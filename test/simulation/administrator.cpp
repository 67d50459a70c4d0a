#include "test/simulation/administrator.hpp"

#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/admin/project_edits.hpp"

namespace hh::sim {

Future<> Administrator::keep_changing(Instant until) {
  World& world = cluster_.world;
  for (int number = 0; world.now() < until; ++number) {
    co_await world.sleep(world.up_to(2s));
    std::vector<Machine*> machines = cluster_.serving();
    if (machines.empty()) continue;
    const std::string name = fmt::format("p{}", number);
    const ChangeDirectory request{{token_digest(secrets.admin_token)}, {[name](Draft& draft) {
                                    create_project(draft, name, std::nullopt);
                                  }}};
    const auto changed = world.pick(machines)->run->core->actors().registrar->ask(request);
    // A node that is killed never answers.
    for (const Instant deadline = world.now() + 20s; !changed.ready() && world.now() < deadline;)
      co_await world.sleep(5ms);
    if (changed.ready() && !changed.error()) {
      acknowledged_.push_back(name);
      ++world.counts["changes of permissions"];
    }
    check();
  }
}

void Administrator::check() const {
  for (const Machine* machine : cluster_.serving()) {
    const Node& node = machine->run->core->node();
    if (!node.contact->is_in_touch(cluster_.world.now())) continue;
    for (const std::string& name : acknowledged_) {
      if (!node.access->directory()->projects.contains(name))
        fail(Code::internal, "{} goes by permissions without {}", machine->name, name);
    }
  }
}

}  // namespace hh::sim

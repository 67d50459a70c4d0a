#include <doctest/doctest.h>

#include "runtime/meta/access/tokens.hpp"
#include "runtime/meta/admin/directory_store.hpp"
#include "runtime/meta/admin/project_edits.hpp"
#include "runtime/meta/admin/user_edits.hpp"
#include "runtime/meta/catalog/directory_pages.hpp"
#include "runtime/meta/catalog/envelope.hpp"
#include "runtime/meta/catalog/permissions.hpp"
#include "test/support/lone_node.hpp"

namespace hh {
namespace {

struct Keeping : LoneNode {
  Keeping() {
    env.finish(keeper.open("first"));
    env.finish(refresh_directory(node));
  }

  std::vector<AuditEntry> audit(std::size_t limit, std::int64_t before_ms = INT64_MAX) {
    return env.finish(keeper.read_audit({{}, before_ms, limit}));
  }
  void refuse(std::size_t times) {
    for (std::size_t i = 0; i < times; ++i)
      audit_if_refused(node, {Code::forbidden, "no"}, admin, "GET /", "");
  }

  // No node answers its push, so it fails once it is made.
  void change(const std::function<void(Draft&)>& edit) {
    CHECK_THROWS_WITH(env.finish(keeper.change(admin, {edit})), doctest::Contains("too few nodes"));
  }
  void add_many_users(int first, int count) {
    std::vector<NewToken> tokens;
    for (int number = first; number < first + count; ++number) {
      const std::string name = fmt::format("user-{}", number);
      tokens.push_back({token_digest(name), name});
    }
    change([&](Draft& draft) { add_users(draft, tokens, false); });
  }
  Directory stored(DirectoryRef known = std::make_shared<Directory>()) {
    return env.finish(fetch_directory(node.catalog, std::move(known)));
  }
  std::set<std::string> stored_pages() {
    return env.finish(list_stored_pages(node.catalog.zookeeper())).value();
  }

  DirectoryStore keeper{node};
  const Bearer admin{token_digest("first")};
};

}  // namespace

TEST_CASE_FIXTURE(Keeping,
                  "a change that misses a node is not answered until that node's lease has ended") {
  const Instant start = env.now();
  change([](Draft& draft) { create_project(draft, "p", std::nullopt); });
  CHECK(env.now() - start > directory_lease);
  CHECK(stored().projects.contains("p"));
}

TEST_CASE_FIXTURE(
    Keeping,
    "a node asks ZooKeeper again once its lease has ended, and goes without for seconds at most") {
  const DirectoryRef before = node.access->directory();
  Directory revoked = *before;
  revoked.tokens = {};
  ++revoked.revision;
  const SealedPages pages = write_pages(*before, revoked, 0);
  REQUIRE(env.finish(replace_directory(node.catalog, *before, revoked, pages, std::nullopt)) ==
          Applied::yes);
  CHECK(env.finish(current_rights(node, admin)).is_administrator());
  env.finish(env.sleep(directory_lease));
  CHECK(last_known_rights(node, admin).is_administrator());
  env.finish(env.sleep(std::chrono::seconds(7)));
  CHECK_THROWS_WITH(last_known_rights(node, admin), doctest::Contains("out of touch"));
  CHECK_THROWS_WITH(env.finish(current_rights(node, admin)), doctest::Contains("revoked"));
  env.finish(keeper.open("first"));
  CHECK(node.access->directory()->tokens.empty());
}

TEST_CASE_FIXTURE(Keeping,
                  "a flood of refusals is counted, is bounded on disk, and pushes no change out") {
  refuse(1000);
  const auto first = audit(2000);
  CHECK(first.size() == 250 + 1 + 1);
  CHECK(first.front().detail.starts_with("750 more"));
  CHECK(first.at(1).user == "admin");
  CHECK(audit(2000, first.at(9).time_ms).size() == first.size() - 10);

  for (int second = 0; second < 410; ++second) {
    refuse(250);
    env.finish(keeper.save());
  }
  const auto all = audit(1'000'000);
  CHECK(all.size() == 401 * 250 + 1);
  CHECK(all.back().revision == 1);
}

TEST_CASE_FIXTURE(Keeping, "a change stores only its own pages, and a node fetches only those") {
  add_many_users(0, 10'000);
  const DirectoryRef before = node.access->directory();
  const std::set<std::string> pages = stored_pages();
  CHECK(pages.size() == 2 * pages_a_map + 1);

  add_many_users(10'000, 1);
  std::vector<std::string> added;
  std::ranges::set_difference(stored_pages(), pages, std::back_inserter(added));
  CHECK(added.size() == 2);
  CHECK(stored_pages().size() == pages.size());

  const Directory caught_up = stored(before);
  CHECK(caught_up.users == stored().users);
  CHECK(caught_up.users.contains("USER-10000"));
  CHECK(caught_up.users.find("user-7") == before->users.find("user-7"));
}

TEST_CASE_FIXTURE(Keeping, "a large change that loses a race leaves no page behind") {
  const DirectoryRef before = node.access->directory();
  Directory loser = *before;
  for (int number = 0; number < 20'000; ++number) {
    const std::string name = fmt::format("loser-{}", number);
    loser.users.edit(name).name = name;
  }
  ++loser.revision;
  const SealedPages pages = write_pages(*before, loser, 1);
  add_many_users(0, 1);
  CHECK(env.finish(replace_directory(node.catalog, *before, loser, pages, std::nullopt)) ==
        Applied::raced);
  CHECK(stored_pages().size() == stored().pages.size());
  CHECK_FALSE(stored().users.contains("loser-0"));
}

TEST_CASE_FIXTURE(Keeping, "the disk has the whole directory, or counts as having none") {
  add_many_users(0, 100);
  env.finish(keeper.save());
  add_many_users(100, 100);
  env.finish(keeper.save());
  const Directory saved = saved_directory(node.env, node.folder).value();
  CHECK(saved.users == stored().users);
  CHECK(saved.tokens == stored().tokens);
  CHECK(node.env.disk.list(node.folder.directory_pages()).size() == saved.pages.size());

  node.env.disk.remove(node.folder.directory_pages() + "/" + saved.pages.begin()->second.name());
  CHECK_FALSE(saved_directory(node.env, node.folder));
}

TEST_CASE("a full page refuses more, but has a reserve and can still shrink") {
  Directory directory{1};
  const auto with_label = [&](std::size_t bytes) {
    Directory after = directory;
    after.tokens.edit("digest").label.assign(bytes, 'x');
    return after;
  };
  Directory over = with_label(800 * kib);
  CHECK_THROWS_WITH(write_pages(directory, over, 0),
                    doctest::Contains("tokens are at their limit"));
  CHECK(write_pages(directory, over, 0, true).size() == 1);
  directory = over;
  Directory smaller = with_label(790 * kib);
  CHECK(write_pages(directory, smaller, 0).size() == 1);
}

TEST_CASE("a directory with no pages keeps its roles where version 0.1.0 looks for them") {
  Directory directory{1};
  directory.projects.edit("sales").name = "sales";
  directory.users.edit("ana") = {.name = "ana", .roles = {{"sales", ProjectRole::OWNER}}};
  const auto root = unseal<schema::Directory>(seal_root(directory));
  CHECK(text_of(root.get().getProjects()[0].getMembers()[0].getUser()) == "ana");
  CHECK_FALSE(root.get().getUsers()[0].hasRoles());
  CHECK(unseal_root(seal_root(directory)).users == directory.users);
}

TEST_CASE("a token is cut out of any text, even a part of one") {
  const std::string token = new_token();
  CHECK(without_tokens("a " + token + ", hh_1 '" + token.substr(0, 40)) ==
        "a hh_..., hh_1 'hh_...");
}

}  // namespace hh

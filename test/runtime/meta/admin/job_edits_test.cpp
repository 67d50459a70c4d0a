#include "runtime/meta/admin/job_edits.hpp"

#include <doctest/doctest.h>

#include "runtime/meta/admin/project_edits.hpp"
#include "runtime/meta/admin/user_edits.hpp"

namespace hh {
namespace {

// The project `default`, whose owner is `admin`, with the scientists ana and ben. Each user's token
// has their name as its digest.
struct Team {
  Team() {
    edit("", [](Draft& draft) { seed_token(draft, "admin"); });
    edit("admin", [](Draft& draft) { add_users(draft, {{"ana", "ana"}, {"ben", "ben"}}, false); });
    for (const char* user : {"ana", "ben"})
      edit("admin",
           [&](Draft& draft) { set_member(draft, {"default", user, ProjectRole::SCIENTIST}); });
  }

  bool edit(const std::string& user, const std::function<void(Draft&)>& apply) {
    const EditSetting setting{.directory = directory,
                              .caller = {user},
                              .now_ms = now_ms,
                              .random = 1000 * directory->revision};
    Draft draft(setting);
    apply(draft);
    if (!draft.finish()) return false;
    directory = std::make_shared<Directory>(draft.after);
    return true;
  }

  void define(const std::string& user, const std::string& schedule = "") {
    const ProjectJob made{.project = "default",
                          .name = "j",
                          .files = {"Resources/j.py"},
                          .schedule = schedule,
                          .timeout_s = 60};
    edit(user, [&](Draft& draft) { define_job(draft, made, true); });
  }
  RunId queue(const std::string& user) {
    RunId id{job().key()};
    edit(user, [&](Draft& draft) { id.number = queue_run(draft, "default", "j", std::nullopt); });
    return id;
  }
  bool claim(const RunId& id, const std::string& digest) {
    return edit("", [&](Draft& draft) { claim_run(draft, id, {1, 1}, digest); });
  }
  bool end(const RunId& id, RunState state) {
    return edit("", [&](Draft& draft) { end_run(draft, id, RunState::RUNNING, {state}); });
  }
  const ProjectJob& job() const { return directory->job("default", "j"); }

  DirectoryRef directory = std::make_shared<Directory>();
  std::int64_t now_ms = 1000;
};

}  // namespace

TEST_CASE_FIXTURE(Team, "a scheduled time gives one run, however many nodes see it or how late") {
  define("ana", "* * * * *");
  const auto fire = [&](Draft& draft) { queue_scheduled_run(draft, "default.j", 60'000, ""); };
  now_ms = 600'001;
  CHECK(edit("", fire));
  CHECK_FALSE(edit("", fire));
  CHECK(job().runs.size() == 1);
  CHECK(job().next_run_ms == 660'000);
}

TEST_CASE_FIXTURE(Team,
                  "one node claims a run, and its token lasts until the first word of its end") {
  define("ana");
  const RunId id = queue("ana");
  CHECK(claim(id, "first"));
  CHECK_FALSE(claim(id, "second"));
  const Rights rights(directory, {"first"}, now_ms);
  CHECK(rights.user() == "ana");
  CHECK_THROWS_WITH(rights.require_unlimited_token(), doctest::Contains("limited to project"));

  CHECK(end(id, RunState::FAILED));
  CHECK_FALSE(end(id, RunState::SUCCEEDED));
  CHECK(job().runs.at(0).state == RunState::FAILED);
  CHECK_FALSE(directory->tokens.contains("first"));
}

TEST_CASE_FIXTURE(Team, "a scientist's program never runs with another's rights") {
  define("admin");
  const RunId allowed_for_the_old_program = queue("ben");
  CHECK(job().runs.back().user == "ben");
  CHECK_THROWS_WITH(define("ana"), doctest::Contains("only they or a data owner may replace"));
  define("admin");
  CHECK_FALSE(claim(allowed_for_the_old_program, "token"));

  edit("admin", [](Draft& draft) { drop_job(draft, "default", "j"); });
  define("ana");
  queue("admin");
  CHECK(job().runs.back().user == "ana");
  CHECK_THROWS_WITH(queue("ben"), doctest::Contains("only they or a data owner may start"));
}

TEST_CASE_FIXTURE(Team, "a removed user's job does not pass to the next user of that name") {
  define("ana", "* * * * *");
  const RunId queued = queue("ana");
  edit("admin", [](Draft& draft) { remove_user(draft, "ana"); });
  edit("admin", [](Draft& draft) { add_users(draft, {{"new", "ana"}}, false); });
  edit("admin", [](Draft& draft) { set_member(draft, {"default", "ana", ProjectRole::OWNER}); });
  CHECK_THROWS_WITH(queue("admin"), doctest::Contains("no longer a member"));
  edit("", [](Draft& draft) { queue_scheduled_run(draft, "default.j", 60'000, ""); });
  for (const RunId& id : {queued, RunId{queued.job, queued.number + 1}}) {
    claim(id, "token");
    CHECK(job().run(id.number)->state == RunState::FAILED);
  }
  CHECK_FALSE(directory->tokens.contains("token"));
}

TEST_CASE_FIXTURE(Team, "a history keeps the last hundred runs, and any that still runs") {
  define("ana");
  claim(queue("ana"), "long");
  for (int i = 0; i < 150; ++i) {
    const RunId id = queue("ana");
    claim(id, "short");
    end(id, RunState::SUCCEEDED);
  }
  CHECK(job().runs.size() == 100);
  CHECK(job().runs.front().number == 1);
  CHECK(job().runs.back().number == 151);
}

}  // namespace hh

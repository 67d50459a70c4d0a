#pragma once

#include "runtime/client/transfer/image_sender.hpp"

namespace hh {

// Copies projects from one cluster to another. All that it knows, it reads from the two.
class Replicator {
 public:
  struct Observer {
    std::function<void(const SentImage&, std::uint64_t event)> copied;
    std::function<void(const std::string& table)> dropped;
    std::function<void(const std::string& message)> failed;
    std::function<void(const std::string& message)> noted;  // Each once.
  };

  // The source's address has the project, or none for all that its token owns.
  Replicator(ClusterAddress source, ClusterAddress destination, Observer observer);

  // Brings each table to the source's state. False if any failed; throws if none could be tried.
  bool run_round();
  // Runs rounds as events come, and outlasts any failure but a refusal of its first requests.
  [[noreturn]] void follow();

 private:
  void note_once(const std::string& note);
  std::vector<std::string> owned_projects();
  nlohmann::json state_at_destination(const std::string& project);
  bool copy_project(std::string& project);  // Corrects the name to the source's.
  void copy_table(const std::string& project, const nlohmann::json& table,
                  const nlohmann::json* copy);
  nlohmann::json report(const std::string& project, const nlohmann::json& news);
  void check_source_unrestored(const std::string& project);
  void copy_access(const std::vector<std::string>& projects);
  void await_change();

  ClusterClient source_;
  ClusterClient destination_;
  Observer observer_;
  std::string source_id_;
  nlohmann::json checked_;  // The source's event and transaction when its history was last checked.
  std::vector<std::string> projects_;
  std::uint64_t seen_event_ = 0;     // No project's last round began before it.
  std::uint64_t seen_revision_ = 0;  // Of the source's users and projects, likewise.
  std::string tables_;               // Their lineages and roles, as this round has found them.
  std::string access_copied_for_;    // The revision and the tables at the last copy_access().
  std::chrono::steady_clock::time_point access_copied_at_;
  std::set<std::string> notes_;
};

}  // namespace hh

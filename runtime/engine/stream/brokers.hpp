// How a node reaches Kafka: the cluster's own brokers, and those that an ingest names.
#pragma once

#include <mutex>

#include "runtime/meta/access/directory.hpp"
#include "runtime/net/kafka/kafka.hpp"

namespace hh {

// One topic, and a way to it.
struct TopicLink {
  kafka::Settings settings;
  std::shared_ptr<kafka::Admin> admin;
  std::string name;  // At the brokers.

  kafka::TopicState describe() const;  // Blocks. Throws `not_found`.
};

// Thread-safe. All but run() block, and so are called inside it.
class Brokers {
 public:
  Brokers(kafka::Library& library, std::string settings_file, std::string cluster_secret);

  template <class Work>
  auto run(Work work) const {
    return run_on(library_.threads(), std::move(work));
  }

  // The file is read each time, so that brokers can be named or moved while the node runs. The
  // other two throw `conflict` if the cluster has none.
  bool has_own() const;
  kafka::Settings own_settings() const;
  std::shared_ptr<kafka::Admin> own();

  // Throws unless `project` may read the ingest's topic.
  TopicLink link(const Directory& directory, const std::string& project, const Ingest& ingest);
  std::shared_ptr<kafka::Consumer> consumer(const TopicLink& topic, Offsets from) const;

  std::string password_for(std::string_view token_digest) const;
  // For an Ingest. Throws `invalid` for a setting that could reach the node's files or programs.
  std::string stored_form(const kafka::Settings& settings) const;

 private:
  kafka::Library& library_;
  const std::string settings_file_;
  const std::string cluster_secret_;
  std::mutex mutex_;
  kafka::Settings connected_with_;
  std::shared_ptr<kafka::Admin> own_;
};

// The cluster's topic that an ingest of `project` reads. Throws if it may not, or no longer.
const Topic& topic_of(const Directory& directory, const std::string& project, const Ingest& ingest);

}  // namespace hh

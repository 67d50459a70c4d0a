// The local cluster's one Apache Kafka broker, which is its own controller.
#pragma once

#include "apps/hh/local/daemon.hpp"
#include "apps/hh/local/home_files.hpp"

namespace hh::cli {

class KafkaServer {
 public:
  explicit KafkaServer(const std::filesystem::path& home);

  void install();  // From then on it is wanted.
  bool is_wanted() const;
  void start(const LocalLayout& layout);
  bool serves(const LocalLayout& layout) const;
  std::filesystem::path client_file() const;  // The nodes' kafka-file.

  Daemon daemon;

 private:
  void write_settings(const LocalLayout& layout) const;
  std::string password() const;
};

}  // namespace hh::cli

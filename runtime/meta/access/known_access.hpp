#pragma once

#include <atomic>
#include <mutex>

#include "runtime/meta/access/directory.hpp"
#include "runtime/net/wire/peers.hpp"

namespace hh {

// A node's copy of the directory, and the refusals that it has yet to store. Thread-safe.
class KnownAccess {
 public:
  DirectoryRef directory() const;
  void learn(Directory directory);  // Unless it has a newer one.

  // Fills in the user and the token. Past a limit between two takes, they are only counted.
  void note_refusal(const Bearer& bearer, AuditEntry entry);
  std::vector<AuditEntry> take_refusals();

  std::atomic<std::uint64_t> saved_revision = 0;  // On this node's disk.

 private:
  mutable std::mutex mutex_;
  DirectoryRef directory_ = std::make_shared<Directory>();
  std::vector<AuditEntry> refusals_;
  std::uint64_t left_out_ = 0;
  std::int64_t last_refusal_ms_ = 0;
};

}  // namespace hh

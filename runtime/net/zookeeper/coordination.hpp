// The little that we ask of ZooKeeper. Thread-safe. Calls take effect in the order that they are
// made. Each fails with `unavailable` if ZooKeeper does not answer in time.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "runtime/base/bytes.hpp"
#include "runtime/base/clock.hpp"

namespace hh {

struct Record {
  Bytes data;
  std::int32_t revision = 0;
};

struct Write {
  enum class Kind : std::uint8_t { create, create_ephemeral, set, remove };
  static constexpr std::int32_t any_revision = -1;

  Kind kind = Kind::create;
  std::string path;
  Bytes data;
  std::int32_t revision = any_revision;  // For set and remove.
};

enum class Applied : std::uint8_t {
  yes,
  missing,  // Nothing was applied, because a record was not there.
  raced,    // Nothing was applied, because a record was there already or had another revision.
};

class Coordination {
 public:
  virtual ~Coordination() = default;

  // Reads made after this call see every write that had finished before it.
  virtual Future<> sync() = 0;
  // The leader's clock, in milliseconds since the epoch. 0 if there is no cluster yet.
  virtual Future<std::int64_t> wall_ms() = 0;
  virtual Future<std::optional<Record>> get(const std::string& path) = 0;
  virtual Future<std::vector<std::string>> children(const std::string& path) = 0;

  // All or none. If it fails with `unavailable`, the outcome is unknown.
  virtual Future<Applied> apply(std::vector<Write> writes) = 0;

  // Changes when the session expires, which removes its ephemeral records.
  virtual std::int64_t session() = 0;
};

struct ZooKeeperSettings {
  std::string servers;   // host:port,host:port
  std::string root;      // Every path is relative to it; "" is the root itself.
  std::string password;  // Only clients that know it can read or change our records.
  Duration session_timeout{};
};

// Connects in the background. Destroying it closes the session.
std::unique_ptr<Coordination> connect_zookeeper(ZooKeeperSettings settings, Clock& clock);

}  // namespace hh

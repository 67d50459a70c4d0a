// The little that we ask of Kafka. Every call blocks, so it runs on Library::threads(). A call
// fails with `unavailable` if the brokers do not answer within a few seconds.
#pragma once

#include <functional>
#include <memory>
#include <set>
#include <span>

#include "runtime/base/clock.hpp"
#include "runtime/model/table/stream.hpp"

namespace hh::kafka {

using Settings = std::map<std::string, std::string>;  // By librdkafka's names.

struct TopicState {
  std::string source;  // As in a StreamPosition. A topic that is made again has another.
  Offsets first;       // The brokers have dropped the records before these.
  Offsets end;
};

// One entry of the brokers' access control lists.
struct Permit {
  enum class To : std::uint8_t { read_topic, write_topic, use_groups, use_transactions };

  std::string login;
  To to = To::read_topic;
  std::string name;  // Of a topic, or the start of the others' names.

  auto operator<=>(const Permit&) const = default;
};

// Thread-safe.
class Admin {
 public:
  virtual ~Admin() = default;

  // Nothing for a topic that the brokers lack.
  virtual std::vector<std::optional<TopicState>> describe(
      const std::vector<std::string>& topics) = 0;
  // With three copies, if there are as many brokers. Throws `conflict` if they have it already.
  virtual void create_topic(const std::string& name, int partitions, Settings settings) = 0;
  virtual void drop_topic(const std::string& name) = 0;  // If they have it.

  // A login is a SCRAM-SHA-512 user. Both lists have only the logins that start with `prefix`.
  virtual std::set<std::string> logins(std::string_view prefix) = 0;
  virtual std::set<Permit> permits(std::string_view prefix) = 0;
  virtual void set_login(const std::string& login, const std::optional<std::string>& password) = 0;
  virtual void grant(const std::vector<Permit>& permits) = 0;
  virtual void revoke(const std::vector<Permit>& permits) = 0;
};

// Reads all partitions of one topic, and leaves out aborted transactions. It joins no group, and
// stores no offset. One call at a time.
class Consumer {
 public:
  using Take = std::function<void(std::span<const StreamRecord>)>;

  virtual ~Consumer() = default;

  // Passes on the records that come within `patience`, in pieces of a few megabytes. Throws
  // `conflict` if the brokers lack the next offset.
  virtual void read(Duration patience, const Take& take) = 0;
  virtual const Offsets& next() const = 0;  // It also moves past the ends of transactions.
};

// Thread-safe. It must outlive what it makes.
class Library {
 public:
  virtual ~Library() = default;

  // These connect in the background. They throw `invalid` for a wrong setting.
  virtual std::shared_ptr<Admin> admin(const Settings& settings) = 0;
  virtual std::shared_ptr<Consumer> consumer(const Settings& settings, const std::string& topic,
                                             Offsets from) = 0;
  virtual Executor& threads() = 0;
  virtual void stop() = 0;  // Waits for the calls that have begun.
};

// Only a program that calls this needs the library itself.
std::unique_ptr<Library> open_librdkafka();

}  // namespace hh::kafka

// Reading what no query reads, so that damage is found while other copies are still good.
#pragma once

#include "runtime/engine/repair/copy_repair.hpp"
#include "runtime/meta/catalog/node.hpp"

namespace hh {

struct ScrubReport {
  std::uint64_t copies = 0;
  std::uint64_t bytes = 0;
  std::vector<std::string> faults;
};

// Belongs to the repairer actor, and runs between the rounds of repair.
class Scrub {
 public:
  using Tables = std::map<TableId, Version>;

  Scrub(const Node& node, const CopyFiles& files, CopyRepair& repair, Duration interval)
      : node_(node), files_(files), repair_(repair), interval_(interval) {}

  // Does the share of a pass over everything that has come due.
  Future<> advance(const Tables& tables);
  Future<ScrubReport> verify_all(const Tables& tables);
  // Fetches again the manifests and commit records that are damaged or missing on disk.
  Future<> mend_metadata(const Tables& tables, ScrubReport& report);

 private:
  struct Item {
    TableId table;
    Version version;
    PartId part;
  };

  Future<std::vector<Item>> list_copies(const Tables& tables);
  // Verifies it, unless it has been vacuumed or moved since it was listed.
  Future<> examine(Item item, ScrubReport& report);

  const Node& node_;
  const CopyFiles& files_;
  CopyRepair& repair_;
  const Duration interval_;

  std::optional<Instant> pass_start_;
  ScrubReport pass_;
  std::vector<Item> left_;
};

struct CopyCheck {
  struct Fault {
    std::string node;
    std::string message;
  };

  std::uint64_t copies = 0;
  std::uint64_t bytes = 0;
  std::vector<Fault> found;  // At first.
  std::vector<Fault> left;   // After the repair, if there was one.
};

// Has every live node verify all of its copies, and if asked, repair what is wrong.
Future<CopyCheck> check_all_copies(const Node& node, bool repair);

}  // namespace hh

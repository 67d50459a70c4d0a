// ZooKeeper's rules for its records, which the fake and the simulated one share.
#pragma once

#include <map>

#include "runtime/net/zookeeper/coordination.hpp"

namespace hh {

using Records = std::map<std::string, Record>;

inline std::vector<std::string> children_in(const Records& records, const std::string& path) {
  std::vector<std::string> names;
  for (const auto& [child, record] : records) {
    if (child.starts_with(path + "/")) names.push_back(child.substr(path.size() + 1));
  }
  return names;
}

inline Applied apply_to(Records& records, const std::vector<Write>& writes) {
  Records after = records;
  for (const Write& write : writes) {
    const auto found = after.find(write.path);
    if (write.kind == Write::Kind::create || write.kind == Write::Kind::create_ephemeral) {
      if (!write.path.empty() && !after.contains(write.path.substr(0, write.path.rfind('/')))) {
        return Applied::missing;
      }
      if (!after.emplace(write.path, Record{write.data, 0}).second) return Applied::raced;
      continue;
    }
    if (found == after.end()) return Applied::missing;
    if (write.revision != Write::any_revision && write.revision != found->second.revision) {
      return Applied::raced;
    }
    found->second = {write.data, found->second.revision + 1};
    if (write.kind == Write::Kind::remove) after.erase(found);
  }
  records = std::move(after);
  return Applied::yes;
}

inline bool is_commit(const std::vector<Write>& writes) {
  return writes.size() > 1 && writes[0].path.starts_with("/leases/");
}

}  // namespace hh

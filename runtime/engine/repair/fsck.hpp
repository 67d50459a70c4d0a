#pragma once

#include "runtime/meta/catalog/node.hpp"

namespace hh {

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

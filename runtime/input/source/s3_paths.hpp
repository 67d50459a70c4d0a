#pragma once

#include <string>
#include <vector>

namespace hh {

// Adds the objects that an s3:// object, folder or glob stands for, by the rules of expand_paths().
void add_s3_objects(const std::string& url, std::vector<std::string>& files);

}  // namespace hh

// What the local cluster's two Java servers need.
#pragma once

#include <string>

namespace hh::cli {

// In the C locale, Java cannot open files below a folder with a non-ASCII name.
constexpr const char* java_locale = "LC_ALL=C.UTF-8";

std::string find_java();

// The class path of a server, which is downloaded unless this user has it already.
// connectors/python/hippos/jars has the lists.
std::string install_jars(const std::string& server);

}  // namespace hh::cli

#pragma once

#include <string>
#include <string_view>

#include "runtime/net/http/socket.hpp"

namespace hh::cli {

// Where rows go. A regular file is written under another name and takes its place only in
// commit(), so a failed or interrupted scan leaves what was there. Only one may exist at a time.
class Destination {
 public:
  explicit Destination(const std::string& path);  // "" and "-" mean stdout.
  Destination(const Destination&) = delete;
  Destination& operator=(const Destination&) = delete;
  ~Destination();

  bool is_terminal() const;
  void write(std::string_view bytes);
  void commit();

 private:
  void open_temporary(const std::string& path);

  std::string name_;
  http::Fd file_;
  std::string target_;
  std::string temporary_;  // Empty when writing directly.
};

}  // namespace hh::cli

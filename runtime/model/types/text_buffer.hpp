#pragma once

#include <functional>
#include <string_view>

#include "runtime/base/bytes.hpp"
#include "runtime/model/types/column_text.hpp"

namespace hh {

// Collects text so that values are formatted in place.
class TextBuffer {
 public:
  using Sink = std::function<void(std::string_view)>;

  explicit TextBuffer(Sink sink, std::size_t size = 256 * kib)
      : sink_(std::move(sink)), storage_(size) {}

  void put(char c) {
    make_room(1);
    *end_++ = c;
  }
  void put(std::string_view text) {
    make_room(text.size());
    if (text.size() > storage_.size()) return sink_(text);
    end_ += text.copy(end_, text.size());
  }
  void put_scalar(const ColumnText& column, std::int64_t row) {
    make_room(ColumnText::longest_scalar);
    end_ = column.write_scalar(row, end_);
  }
  void flush() {
    sink_({storage_.data(), end_});
    end_ = storage_.data();
  }

 private:
  void make_room(std::size_t size) {
    if (size > static_cast<std::size_t>(storage_.data() + storage_.size() - end_)) flush();
  }

  Sink sink_;
  Buffer storage_;
  char* end_ = storage_.data();
};

}  // namespace hh

// Cap'n Proto messages as values, so that KJ types stay inside serialisation code.
#pragma once

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <memory>
#include <string>
#include <string_view>

#include "runtime/base/bytes.hpp"
#include "runtime/base/ids.hpp"
#include "schema/table.capnp.h"

namespace hh {

Bytes serialize(capnp::MessageBuilder& builder);
std::shared_ptr<capnp::MessageReader> open_message(const Bytes& bytes);

// An encoded message with root type T. Reading a malformed one throws, possibly only when the bad
// field is reached. Use one Message from one thread at a time.
template <class T>
class Message {
 public:
  Message() = default;
  explicit Message(Bytes bytes) : bytes_(std::move(bytes)) {}

  // `fill` takes a T::Builder.
  template <class Fill>
  static Message build(Fill&& fill) {
    capnp::MallocMessageBuilder builder;
    fill(builder.initRoot<T>());
    return Message(serialize(builder));
  }

  // Valid while this Message lives.
  typename T::Reader get() const {
    if (!reader_) reader_ = open_message(bytes_);
    return reader_->getRoot<T>();
  }
  const Bytes& bytes() const { return bytes_; }

 private:
  Bytes bytes_;
  mutable std::shared_ptr<capnp::MessageReader> reader_;
};

inline std::string_view view_of(capnp::Data::Reader data) {
  return {reinterpret_cast<const char*>(data.begin()), data.size()};
}
inline capnp::Data::Reader as_data(std::string_view view) {
  return {reinterpret_cast<const capnp::byte*>(view.data()), view.size()};
}
inline std::string text_of(capnp::Text::Reader text) { return {text.begin(), text.size()}; }

template <class Tag>
void encode(const Id<Tag>& id, schema::Id::Builder out) {
  out.setHigh(id.high);
  out.setLow(id.low);
}
template <class IdType>
IdType decode_id(schema::Id::Reader in) {
  return {in.getHigh(), in.getLow()};
}

}  // namespace hh

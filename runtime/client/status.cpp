#include "runtime/client/status.hpp"

namespace hh {
namespace {

class CodeDetail final : public arrow::StatusDetail {
 public:
  explicit CodeDetail(Code code) : code_(code) {}

  const char* type_id() const override { return "hh::Code"; }
  std::string ToString() const override { return std::string(code_name(code_)); }
  Code code() const { return code_; }

 private:
  Code code_;
};

}  // namespace

arrow::Status to_status(const Error& error) {
  auto kind = arrow::StatusCode::IOError;
  if (error.code() == Code::invalid) kind = arrow::StatusCode::Invalid;
  if (error.code() == Code::cancelled) kind = arrow::StatusCode::Cancelled;
  return {kind, error.what(), std::make_shared<CodeDetail>(error.code())};
}

Error error_of(const arrow::Status& status, Code otherwise) {
  const auto* detail = dynamic_cast<const CodeDetail*>(status.detail().get());
  return {detail == nullptr ? otherwise : detail->code(), status.message()};
}

}  // namespace hh

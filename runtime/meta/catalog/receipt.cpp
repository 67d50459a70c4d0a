#include "runtime/meta/catalog/receipt.hpp"

#include "runtime/base/error.hpp"
#include "runtime/base/text.hpp"
#include "runtime/model/table/codec.hpp"

namespace hh {
namespace {

constexpr std::string_view made_up_prefix = "hippos-";
constexpr std::size_t made_up_digits = 32;

}  // namespace

void Receipt::check_repeated_by(std::string_view other_input, std::string_view other_rows) const {
  const bool rows_known = !rows_digest.empty() && !other_rows.empty();
  if (rows_known && rows_digest == other_rows) return;
  // The same file gives other rows once its table has changed shape.
  if (input_digest == other_input && (!input_digest.empty() || !rows_known)) return;
  fail(
      Code::invalid,
      "the id {} was used for other {}, in version {}; nothing was added. New rows need another id",
      in_quotes(id), rows_known ? "rows" : "input", raw(version));
}

std::string made_up_id(TransactionId random) { return std::string(made_up_prefix) + random.hex(); }

bool is_users_id(std::string_view id) {
  const bool made_up = id.starts_with(made_up_prefix) &&
                       id.size() == made_up_prefix.size() + made_up_digits &&
                       id.find_first_not_of("0123456789abcdef", made_up_prefix.size()) == id.npos;
  return !id.empty() && !made_up;
}

void encode(const Receipt& receipt, schema::Receipt::Builder out) {
  out.setId(receipt.id);
  out.setInputDigest(receipt.input_digest);
  out.setRowsDigest(receipt.rows_digest);
  encode(receipt.transaction, out.initTransaction());
  out.setVersion(raw(receipt.version));
  out.setTimeMs(receipt.time_ms);
  out.setRows(receipt.rows);
  out.setParts(receipt.parts);
  out.setBytes(receipt.bytes);
  out.setReplacedRows(receipt.replaced_rows);
  out.setCreated(receipt.created);
}

Receipt decode(schema::Receipt::Reader in) {
  return {.id = text_of(in.getId()),
          .input_digest = text_of(in.getInputDigest()),
          .rows_digest = text_of(in.getRowsDigest()),
          .transaction = decode_id<TransactionId>(in.getTransaction()),
          .version = Version{in.getVersion()},
          .time_ms = in.getTimeMs(),
          .rows = in.getRows(),
          .parts = in.getParts(),
          .bytes = in.getBytes(),
          .replaced_rows = in.getReplacedRows(),
          .created = in.getCreated()};
}

}  // namespace hh

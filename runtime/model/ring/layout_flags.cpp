#include "runtime/model/ring/layout_flags.hpp"

#include "runtime/base/text.hpp"

namespace hh {

std::optional<ShardingMethod> parse_method(const std::string& name) {
  if (name.empty()) return std::nullopt;
  if (name == "hash") return ShardingMethod::hash;
  if (name == "frequency") return ShardingMethod::frequency;
  fail(Code::invalid, "--sharding is hash or frequency, not {}", in_quotes(name));
}

ShardLike::ShardLike(std::string text, std::string_view project) : text_(std::move(text)) {
  for (std::size_t dot = text_.find('.'); dot != text_.npos && tables_.size() < 2;
       dot = text_.find('.', dot + 1)) {
    try {
      tables_.push_back(TableName::parse(text_.substr(0, dot), project));
    } catch (const Error&) {
      break;
    }
    keys_.push_back(text_.substr(dot + 1));
  }
}

void ShardLike::add(const std::function<std::optional<Layout>()>& look_up) {
  try {
    layouts_.push_back(look_up());
  } catch (const Error& error) {
    if (error.code() != Code::forbidden) throw;
    refusal_ = error.within("--shard-like");
    layouts_.emplace_back();
  }
}

ShardingTable ShardLike::sharding() const {
  for (std::size_t i = 0; i < layouts_.size(); ++i) {
    const std::optional<Layout>& layout = layouts_[i];
    const auto column = layout ? layout->schema.find(keys_[i]) : std::nullopt;
    const auto key = column ? layout->key_index(layout->schema.columns[*column].id) : std::nullopt;
    if (key) return layout->keys[*key].sharding;
  }
  if (refusal_) throw Error(*refusal_);
  fail(Code::invalid,
       "--shard-like: {} is not TABLE.KEY for any table and key; `hh describe TABLE` shows a "
       "table's keys",
       in_quotes(text_));
}

}  // namespace hh

// Which of our types holds the values of any Arrow type.
#pragma once

#include <arrow/type_fwd.h>

#include "runtime/input/note_list.hpp"
#include "runtime/model/types/type.hpp"

namespace hh {

bool is_uuid(const arrow::DataType& type);

// For a type that is neither nested nor encoded. Only nanoseconds and far times can fail to fit.
// Throws `invalid` if there is none.
Type nearest_type(const arrow::DataType& type);

// For a column that has these types in different files. Throws `invalid` if there is none.
Type common_type(const arrow::DataTypeVector& types, const std::string& column, NoteList& notes);

}  // namespace hh

// Which PostgreSQL type a column gets, and which others can stand in for it. Types are written as format_type prints
// them under an empty search path.
#pragma once

#include <string>
#include <string_view>

#include "core/schema.h"

namespace headrace::postgres {

// Whether `type` is the server's own for values of `kind`, of any size.
bool is_plain_type(std::string_view type, Kind kind);
std::string target_type(const TableSchema& schema, const Column& column);
// Whether `target` takes every value of `source` without rounding, cutting or refusing it.
bool type_holds(std::string_view target, std::string_view source);
// The same for a column, whose bad values do not count.
bool type_fits(std::string_view target, const TableSchema& schema, const Column& column);
// Whether CopyEncoder's binary form of `kind` is that of `type`.
bool takes_binary(std::string_view type, Kind kind);

}  // namespace headrace::postgres

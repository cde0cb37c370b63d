// Ranges of a table's rows and their checksums, in SQL that means the same on a source and a target.
#pragma once

#include "connectors/postgres/connection.h"
#include "spi/verification.h"

namespace headrace::postgres {

// The first hashes faster, and is for tables that have the same plain types on both sides.
inline constexpr std::string_view kBinaryChecksums = "postgres binary";
inline constexpr std::string_view kTextChecksums = "postgres text";

// The key's columns and a key's values, as lists that compare as the key's index does.
std::string key_columns(const TableSchema& schema);
std::string key_values(const KeyText& key);

// A chunk is a JSON object with "from" and "to", each a key or a page's number, and each absent at an open end.
std::string chunk_condition(const TableSchema& schema, const std::string& chunk);
std::string bucket_condition(const TableSchema& schema, const std::string& chunk, const std::vector<int>& buckets);

Result<std::map<int, Checksum>> bucket_checksums(Connection& connection, const TableSchema& schema,
                                                 std::string_view method, const std::string& from_where);

}  // namespace headrace::postgres

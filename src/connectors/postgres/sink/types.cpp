#include "connectors/postgres/sink/types.h"

#include "connectors/postgres/dialect.h"
#include "core/text.h"

namespace headrace::postgres {
namespace {

// "timestamp(3) with time zone[]" is an array of "timestamp with time zone" of size 3.
struct TypeSpelling {
  std::string name;
  std::optional<int> size;
  int scale = 0;
  bool array = false;

  static TypeSpelling of(std::string_view type) {
    TypeSpelling spelling{.array = type.ends_with("[]")};
    if (spelling.array) type.remove_suffix(2);
    spelling.name = type;
    const std::size_t open = type.find('(');
    const std::size_t close = type.find(')');
    // Only the server's own types, which have no schema, have modifiers that we understand.
    if (type.contains('.') || close == std::string_view::npos || open > close) return spelling;
    const std::vector<std::string> numbers = split(type.substr(open + 1, close - open - 1), ',');
    if (!numbers.empty()) spelling.size = parse_number<int>(numbers[0]);
    if (numbers.size() > 1) spelling.scale = parse_number<int>(numbers[1]).value_or(0);
    spelling.name.erase(open, close - open + 1);
    return spelling;
  }

  [[nodiscard]] bool is_string() const { return name == "text" || name == "character varying"; }
  [[nodiscard]] bool is_padded() const { return name == "character" || name == "bpchar"; }
  [[nodiscard]] bool is_temporal() const {
    return name.starts_with("time ") || name.starts_with("timestamp ") || name.starts_with("interval ") ||
           name == "interval";
  }

  // 0 for a type that is no integer.
  [[nodiscard]] int integer_digits() const {
    if (name == "smallint") return 5;
    if (name == "integer") return 10;
    return name == "bigint" ? 19 : 0;
  }
};

bool numeric_type_holds(const TypeSpelling& target, const TypeSpelling& source) {
  const int digits = source.integer_digits();
  if (digits == 0 && source.name != "numeric") return false;
  if (!target.size) return true;
  if (digits == 0 && !source.size) return false;
  return target.scale >= source.scale && *target.size - target.scale >= source.size.value_or(digits) - source.scale;
}

std::string_view plain_type_of(Kind kind) {
  switch (kind) {
    case Kind::boolean:
      return "boolean";
    case Kind::int16:
      return "smallint";
    case Kind::int32:
      return "integer";
    case Kind::int64:
      return "bigint";
    case Kind::float32:
      return "real";
    case Kind::float64:
      return "double precision";
    case Kind::decimal:
      return "numeric";
    case Kind::bytes:
      return "bytea";
    case Kind::date:
      return "date";
    case Kind::time:
      return "time without time zone";
    case Kind::timestamp:
      return "timestamp without time zone";
    case Kind::timestamptz:
      return "timestamp with time zone";
    case Kind::uuid:
      return "uuid";
    case Kind::json:
      return "json";
    case Kind::text:
    case Kind::literal:
      return "text";
  }
  std::unreachable();
}

}  // namespace

std::string target_type(const TableSchema& schema, const Column& column) {
  if (schema.dialect == kDialect && !column.native_type.empty()) return column.native_type;
  if (!column.mask.empty()) return "text";
  if (column.kind == Kind::decimal || column.form == Form::number) {
    return column.precision == 0 ? "numeric" : fmt::format("numeric({},{})", column.precision, column.scale);
  }
  if (column.form == Form::duration) return "interval";
  if (column.kind == Kind::text && column.length > 0) return fmt::format("character varying({})", column.length);
  return std::string(plain_type_of(column.kind));
}

bool type_holds(std::string_view target, std::string_view source) {
  constexpr int kMicrosecondDigits = 6;
  if (target == source) return true;
  const TypeSpelling to = TypeSpelling::of(target);
  const TypeSpelling from = TypeSpelling::of(source);
  if (to.array != from.array) return false;
  const bool long_enough = !to.size || (from.size && *to.size >= *from.size);
  if (to.is_string()) return (from.is_string() || from.is_padded() || from.name == "name") && long_enough;
  if (to.name == "bit varying") return (from.name == to.name || from.name == "bit") && long_enough;
  if (to.name == "numeric") return numeric_type_holds(to, from);
  if (to.name == "double precision") return from.name == "real";
  if (to.is_temporal()) {
    return (to.name == from.name || (to.name == "interval" && from.name.starts_with("interval "))) &&
           to.size.value_or(kMicrosecondDigits) >= from.size.value_or(kMicrosecondDigits);
  }
  return from.integer_digits() != 0 && to.integer_digits() >= from.integer_digits();
}

bool type_fits(std::string_view target, const TableSchema& schema, const Column& column) {
  // PostgreSQL's own json keeps blanks and repeated keys, which jsonb would drop. Other servers have dropped them.
  if (target == "jsonb" && column.kind == Kind::json && schema.dialect != kDialect) return true;
  return type_holds(target, target_type(schema, column));
}

bool is_plain_type(std::string_view type, Kind kind) {
  const TypeSpelling spelling = TypeSpelling::of(type);
  if (spelling.array || kind == Kind::literal) return false;
  return kind == Kind::text ? spelling.is_string() : spelling.name == plain_type_of(kind);
}

bool takes_binary(std::string_view type, Kind kind) {
  const TypeSpelling spelling = TypeSpelling::of(type);
  if (spelling.array || kind == Kind::literal) return false;
  if (kind == Kind::text) return spelling.is_string() || spelling.is_padded() || spelling.name == "name";
  return spelling.name == plain_type_of(kind) || (kind == Kind::json && spelling.name == "jsonb");
}

}  // namespace headrace::postgres

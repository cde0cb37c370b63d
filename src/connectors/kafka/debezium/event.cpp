#include "connectors/kafka/debezium/event.h"

#include "core/text.h"

namespace headrace::kafka {

using formats::Node;

TableName table_of_topic(const std::string& topic) {
  const std::vector<std::string> parts = split(topic, '.');
  return {parts.size() > 1 ? parts[parts.size() - 2] : "", parts.empty() ? "" : parts.back()};
}

Event Event::of(const Payload& value, const std::string& topic) {
  const Node& envelope = (*value.node)["payload"].is_object() ? (*value.node)["payload"] : *value.node;
  const Node& source = envelope["source"];
  Event event{.problem = value.problem, .source = &source, .before = &envelope["before"]};
  event.table = {source[source["schema"].is_null() ? "db" : "schema"].as_text(), source["table"].as_text()};
  if (event.table.table.empty()) event.table = table_of_topic(topic);
  if (!event.problem.empty()) return event;

  const std::string_view op = envelope["op"].text;
  const auto has = [&](std::string_view member) { return envelope.find(member) != nullptr; };
  if (op == "m" || (op.empty() && (has("tableChanges") || has("ddl") || (has("status") && has("event_count")) ||
                                   (has("ts_ms") && envelope.span == 2))))
    event.kind = Kind::about_no_table;
  if (op == "t") event.kind = Kind::truncate;
  if (event.kind != Kind::unreadable) return event;
  event.row = op == "d" ? event.before : &envelope["after"];
  event.op = op == "d" ? Op::erase : (op == "u" ? Op::update : (op == "r" ? Op::reread : Op::insert));
  if (op.size() != 1 || !std::string_view("cudr").contains(op)) {
    event.problem = "it is no change event of Debezium's; for records that were unwrapped, use the type kafka";
  } else if (!event.row->is_object() && op != "d") {
    event.problem = "it has no row in `after`";
  } else {
    event.kind = Kind::row;
  }
  return event;
}

const formats::WireField* row_field(const Payload& value) {
  if (!value.writer) return nullptr;
  const formats::WireField* after = value.writer->field.find("after");
  const formats::WireField* found = after != nullptr ? after : value.writer->field.find("before");
  return found != nullptr && !found->fields.empty() ? found : nullptr;
}

void learn_shape(const Event& event, const Payload& value, const Payload& key, Database database, RecordShape& shape) {
  if (const formats::WireField* told = row_field(value)) {
    shape.fields = told->fields;
  } else {
    shape.learn(*event.row);
  }
  for (formats::WireField& field : shape.fields) {
    Column& column = field.column;
    // MySQL's TIME may be negative, or longer than a day.
    if (database == Database::mysql && column.kind == Kind::time)
      std::tie(column.kind, column.form) = std::pair(Kind::literal, Form::duration);
    const Node& node = (*event.row)[column.name];
    if (shape.inferred.contains(column.name) && node.span == 3 && !node["scale"].is_null() && !node["value"].is_null())
      std::tie(column.kind, column.form) = std::pair(Kind::literal, Form::number);
  }
  shape.key.clear();
  for (const Node& member : key.node->is_object() ? key.node->children() : formats::kNullNode.children()) {
    if (event.row->find(member.name) != nullptr) shape.key.emplace_back(member.name);
  }
}

}  // namespace headrace::kafka

// One of Debezium's change events, and what it shows of its table.
#pragma once

#include "connectors/kafka/source/evolution.h"
#include "connectors/kafka/source/payload.h"

namespace headrace::kafka {

// By the last two parts of its name.
TableName table_of_topic(const std::string& topic);

struct Event {
  enum class Kind : std::uint8_t {
    unreadable,
    about_no_table,  // a heartbeat, a transaction's mark, a message or a change of schema
    row,
    truncate,
  };

  Kind kind = Kind::unreadable;
  Op op = Op::insert;
  std::string problem;  // why it is unreadable
  TableName table;
  const formats::Node* source = &formats::kNullNode;
  const formats::Node* row = &formats::kNullNode;  // of a delete, as it was
  const formats::Node* before = &formats::kNullNode;

  // The table is named after the topic where the event does not say.
  static Event of(const Payload& value, const std::string& topic);
};

// Null if the value has no schema.
const formats::WireField* row_field(const Payload& value);
// Adds what the event's schema says, or else what its values show.
void learn_shape(const Event& event, const Payload& value, const Payload& key, Database database, RecordShape& shape);

}  // namespace headrace::kafka

#include "connectors/kafka/source/settings.h"

#include <re2/re2.h>

#include <algorithm>
#include <ranges>

#include "connectors/kafka/debezium/event.h"
#include "connectors/kafka/debezium/sink_naming.h"
#include "core/text.h"
#include "core/type_names.h"

namespace headrace::kafka {
namespace {

std::vector<OptionSpec> debezium_option_specs() {
  return {
      {.name = "history",
       .help =
           "the schema history topic, the schema change topic, or file:PATH; without `topics` only DDL is replicated"},
      {.name = "history_skip", .help = "the offsets of records in it that cannot be read and do not matter"},
      choice("letter_case", {"auto", "keep", "lower"},
             "auto writes those of Oracle's names in lower case that need no quotes"),
      choice("defaults", {"translate", "omit"},
             "whether the target's columns get the source's defaults and identities"),
      {.name = "placeholder",
       .default_value = "__debezium_unavailable_value",
       .help = "Debezium's unavailable.value.placeholder"},
      choice("decimal_mode", {"auto", "precise", "string"},
             "for records without a schema: Debezium's decimal.handling.mode"),
      choice("time_mode", {"adaptive", "connect", "microseconds", "nanoseconds"}, "likewise its time.precision.mode"),
      choice("binary_mode", {"bytes", "hex"}, "likewise its binary.handling.mode; bytes also stands for base64"),
      choice("offsets", {"state", "target"},
             "where they count; with target, the members of `group` are workers that write the same tables"),
      {.name = "sink_connector", .help = "the name of a Kafka Connect sink that writes the rows, percent-encoded"},
      {.name = "sink_config", .help = "its configuration, as JSON", .secret = true},
      {.name = "connect", .help = "the URL of Kafka Connect, to restart that sink", .secret = true}};
}

}  // namespace

Result<TopicChoice> TopicChoice::parse(const std::string& text) {
  TopicChoice choice;
  std::string pattern = text;
  if (!text.starts_with('^')) {
    const std::vector<std::string> names = split(text, ',');
    for (const std::string& name : names) {
      if (!std::ranges::all_of(name, [](char c) { return c == '*' || is_topic_character(c); }))
        return fail(
            ErrorKind::config, fmt::format("'{}' cannot name a topic", printable(name)),
            "Write names with commas between, * for any characters, or one regular expression that starts with ^.");
      if (!name.contains('*')) choice.named_.push_back(name);
    }
    pattern = join(names, "|");
    RE2::GlobalReplace(&pattern, R"(\.)", R"(\\.)");
    RE2::GlobalReplace(&pattern, R"(\*)", ".*");
  }
  if (pattern.empty()) return choice;
  choice.pattern_ = std::make_shared<const RE2>(pattern, RE2::Quiet);
  if (!choice.pattern_->ok())
    return fail(ErrorKind::config, "the topics' regular expression cannot be read: " + choice.pattern_->error(),
                "Correct it.");
  return choice;
}

bool TopicChoice::matches(const std::string& topic) const { return pattern_ && RE2::FullMatch(topic, *pattern_); }

std::string topics_text(const Endpoint& endpoint, bool is_debezium) {
  if (std::string given = endpoint.options.text("topics"); !given.empty()) return given;
  const std::string& path = endpoint.path;
  const bool is_prefix = is_debezium && !path.empty() && path.find_first_of("*^,") == std::string::npos &&
                         std::ranges::count(path, '.') < 2;
  return is_prefix ? path + ".*" : path;
}

Result<SourceSettings> SourceSettings::from(ConnectorConfig config, bool is_debezium) {
  SourceSettings settings{.config = std::move(config), .is_debezium = is_debezium};
  const Options& options = settings.options();
  settings.endpoint = HR_TRY(Endpoint::from(settings.config.address, options));
  settings.topics = HR_TRY(TopicChoice::parse(topics_text(settings.endpoint, is_debezium)));
  const std::string history = options.text("history");
  if (history.starts_with("file:")) settings.history_file = history.substr(history.starts_with("file:///") ? 7 : 5);
  if (!history.starts_with("file:")) settings.history_topic = history;
  if (settings.topics.empty() && !settings.has_history())
    return fail(ErrorKind::config, "it names no topic",
                is_debezium ? "Give `topics`, `history` or both." : "Give `topics`, or write kafka://HOST:9092/TOPIC.");
  if (settings.endpoint.servers.empty() && (!settings.topics.empty() || !settings.history_topic.empty()))
    return fail(ErrorKind::config, "it names no broker", "Give `servers`.");
  const std::string format = options.text("format");
  if (options.text("registry").empty() &&
      ((format != "auto" && format != "json") || options.text("key_format") == "registry"))
    return fail(ErrorKind::config, "the format needs a schema registry", "Give its URL as `registry`.");
  if (settings.is_worker() && (options.text("group").empty() || settings.has_history()))
    return fail(ErrorKind::config, "offsets=target goes with `group`, and without `history`",
                "Give all workers the same group. They take the tables' columns from the records.");
  settings.types = HR_TRY(parse_named_types(options.text("types")));
  if (const std::string key = options.text("key"); !key.empty()) settings.key = split(key == "none" ? "" : key, ',');
  if (const std::string sink = HR_TRY(options.current("sink_config")); !sink.empty()) {
    if (!settings.topics.empty() || options.text("sink_connector").empty())
      return fail(ErrorKind::config, "sink_config goes with sink_connector, and without `topics`",
                  "That sink writes the rows.");
    settings.sink = std::make_shared<const SinkNaming>(HR_TRY(SinkNaming::from(sink)));
  }
  return settings;
}

Result<std::map<std::string, int>> SourceSettings::chosen(const std::map<std::string, int>& all) const {
  std::vector<std::string> wanted = topics.named();
  if (!history_topic.empty()) wanted.push_back(history_topic);
  for (const std::string& name : wanted) {
    if (!all.contains(name))
      return fail(ErrorKind::config, fmt::format("there is no topic '{}', or the user may not see it", printable(name)),
                  suggestion(name, all | std::views::keys | std::ranges::to<std::vector>()) +
                      "A pattern with * waits for topics to come.");
  }
  std::map<std::string, int> found = all;
  std::erase_if(found, [&](const auto& topic) { return topic.first == history_topic || !topics.matches(topic.first); });
  return found;
}

std::vector<OptionSpec> source_option_specs(bool is_debezium) {
  std::vector<OptionSpec> specs = Endpoint::option_specs();
  specs.append_range(std::vector<OptionSpec>{
      {.name = "topics", .help = "names, with * for any characters; or a regular expression that starts with ^"},
      {.name = "group", .help = "a consumer group to share the partitions with; without one it reads them all"},
      {.name = "session_timeout",
       .type = OptionType::duration,
       .default_value = "10s",
       .help = "how long the group waits for a member that has died"},
      choice("format", {"auto", "json", "avro", "json-schema", "protobuf"},
             "of values; auto is JSON, or with `registry` what a record's schema id says"),
      choice("key_format", {"auto", "text", "json", "registry", "integer", "bytes"}, "of keys"),
      {.name = "key", .help = "the columns of the tables' keys, or none; else those of the records' keys"},
      {.name = "types", .help = "in place of those that records tell, such as zip:VARCHAR,orders.amount:DECIMAL(12,4)"},
      choice("on_gap", {"stop", "skip"}, "what to do when records have expired before they were read")});
  if (is_debezium) specs.append_range(debezium_option_specs());
  return specs;
}

std::unexpected<Error> SourceSettings::gap(const std::string& cause) const {
  const std::string_view otherwise = is_worker()
                                         ? "see 'Starting over' in docs/scaling.md."
                                         : "run `headrace resync --all`, which leaves the tables only what the topics "
                                           "still have; have Debezium, if it writes them, take a new snapshot first.";
  return fail(ErrorKind::gap, "there is a gap in the topics: " + cause,
              fmt::format("Start with on_gap=skip to go on without those records. Or {}", otherwise));
}

bool SourceSettings::expects_rows_in(const std::string& topic) const {
  return split(topic, '.').size() > 2 && config.selection.includes(table_of_topic(topic));
}

}  // namespace headrace::kafka

#include "stream/stream_settings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "clients/schema_registry.h"
#include "storage/remote/url.h"
#include "stream/text_file.h"

namespace parka {
namespace {

constexpr std::string_view kPrefix = "hoodie.streamer.";
constexpr std::string_view kOldPrefix = "hoodie.deltastreamer.";

// After the prefix, options that start so cannot change the rows.
constexpr const char* kIgnored =
    "source.kafka.minPartitions, source.kafka.fetch_partition., source.kafka.retry.,"
    "source.kafka.enable.failOnDataLoss, source.kafka.value.deserializer., jdbc.driver.class,"
    "jdbc.storage.level, jdbc.extra.options., jdbc.incr.fallback., sample.writes.,"
    "source.hoodieincr.partition., source.hoodieincr.file.format, source.parquet.dfs.merge,"
    "ingestion., csv.inferSchema, source.persist, schemaprovider.spark_avro_post_processor.,"
    "schemaprovider.registry.baseUrl, schemaprovider.registry.urlSuffix";

template <typename... Parts>
[[noreturn]] void Refuse(const Parts&... parts) {
  Fail(ErrorCode::kInvalidArgument, parts...);
}

std::string SimpleName(const std::string& java_class) {
  return java_class.substr(java_class.rfind('.') + 1);
}

void Fill(std::string& member, std::string value) {
  if (member.empty()) member = std::move(value);
}

// Hudi Streamer's own options, by the rest of their names. Each is taken once.
class StreamerOptions {
 public:
  explicit StreamerOptions(Options& all) {
    for (auto& [name, value] : std::exchange(all, {})) {
      const size_t size = name.starts_with(kPrefix)      ? kPrefix.size()
                          : name.starts_with(kOldPrefix) ? kOldPrefix.size()
                                                         : 0;
      if (size == 0) {
        all[name] = value;
      } else if (name.substr(size).starts_with("keygen.")) {
        all["hoodie." + name.substr(size)] = value;
      } else {
        rest_[name.substr(size)] = Trim(value);  // The new spelling sorts last, and so wins.
      }
    }
  }

  std::string Take(const std::string& name) {
    auto entry = rest_.extract(name);
    return entry ? std::move(entry.mapped()) : "";
  }
  bool TakeFlag(const std::string& name) {
    const std::string value = ToLower(Take(name));
    if (!value.empty() && value != "true" && value != "false")
      Refuse("option ", kPrefix, name, " must be true or false");
    return value == "true";
  }
  std::optional<std::int64_t> TakeCount(const std::string& name) {
    const std::string value = Take(name);
    if (!value.empty() && ParseInt(value).value_or(0) < 1)
      Refuse("option ", kPrefix, name, " must be a whole number above 0");
    return ParseInt(value);
  }

  void RefuseRest(const Note& note) const {
    std::vector<std::string> ignored;
    for (const auto& [name, value] : rest_) {
      const auto starts = [&](const std::string& start) { return name.starts_with(start); };
      if (std::ranges::none_of(SplitList(kIgnored), starts)) {
        Refuse("option ", Quote(Concat(kPrefix, name)),
               " is unknown or unsupported, and could change the result. Check its spelling "
               "against docs/streaming.md, or leave it out");
      }
      ignored.push_back(Concat(kPrefix, name));
    }
    if (!ignored.empty())
      note("ignoring options that only tune Hudi Streamer: " + Join(ignored, ", "));
  }

 private:
  Properties rest_;
};

std::string TakeOption(Options& options, const std::string& name) {
  auto entry = options.extract(name);
  return entry ? std::string(Trim(entry.mapped())) : "";
}

// jdbc:postgresql://host/db?user=u, whose other settings are Java's, as libpq takes it.
std::string FromJdbcUrl(std::string url, const std::string& user, const std::string& password) {
  const bool is_javas = url.starts_with("jdbc:");
  if (is_javas) url.erase(0, 5);
  if (!url.starts_with("postgres")) return url;
  const size_t mark = std::min(url.find('?'), url.size());
  std::vector<std::string> kept;
  for (const std::string& pair : Split(url.substr(std::min(mark + 1, url.size())), '&')) {
    if (!is_javas) {
      if (!pair.empty()) kept.push_back(pair);
      continue;
    }
    if (pair.starts_with("currentSchema="))
      kept.push_back(Concat("options=-csearch_path%3D", pair.substr(14)));
    if (pair == "ssl=true") kept.emplace(kept.begin(), "sslmode=verify-full");
    for (const char* same :
         {"user=", "password=", "sslmode=", "sslrootcert=", "sslcert=", "sslkey="}) {
      if (pair.starts_with(same)) kept.push_back(pair);
    }
  }
  if (!user.empty()) kept.push_back(FormatQuery({{"user", user}}));
  if (!password.empty()) kept.push_back(FormatQuery({{"password", password}}));
  return url.substr(0, mark) + (kept.empty() ? "" : "?" + Join(kept, "&"));
}

struct SourceClass {
  std::string_view name;
  SourceKind kind;
  const char* format = "";
};

const SourceClass& FindSourceClass(const std::string& given) {
  using enum SourceKind;
  static constexpr auto kClasses =
      std::to_array<SourceClass>({{"JsonKafkaSource", kKafka, "json"},
                                  {"AvroKafkaSource", kKafka, "avro"},
                                  {"PostgresDebeziumSource", kKafka},
                                  {"MysqlDebeziumSource", kKafka},
                                  {"JsonDFSSource", kFolder, "json"},
                                  {"AvroDFSSource", kFolder, "avro"},
                                  {"ParquetDFSSource", kFolder, "parquet"},
                                  {"ORCDFSSource", kFolder, "orc"},
                                  {"CsvDFSSource", kFolder, "csv"},
                                  {"JdbcSource", kDatabase},
                                  {"HoodieIncrSource", kTable}});
  std::vector<std::string> names;
  for (const SourceClass& known : kClasses) {
    if (known.name == SimpleName(given)) return known;
    names.emplace_back(known.name);
  }
  Fail(ErrorCode::kUnsupported, "the source class ", Quote(given), " is not supported; Parka has ",
       Join(names, ", "));
}

SourceKind KindOfLocation(const std::string& source) {
  const std::string start = ToLower(source.substr(0, source.find(':') + 1));
  if (start == "kafka:") return SourceKind::kKafka;
  const bool is_database =
      start == "postgresql:" || start == "postgres:" || start == "sqlite:" || start == "jdbc:";
  return is_database ? SourceKind::kDatabase : SourceKind::kPath;
}

void ReadSourceLocation(StreamSettings& settings, StreamerOptions& own) {
  const std::string folder = own.Take("source.dfs.root");
  const std::string table = own.Take("source.hoodieincr.path");
  const std::string database = own.Take("jdbc.url");
  const std::string user = own.Take("jdbc.user");
  std::string password = own.Take("jdbc.password");
  if (const std::string file = own.Take("jdbc.password.file"); !file.empty() && password.empty())
    password = Trim(ReadTextFile(file, {}));
  settings.topic = own.Take("source.kafka.topic");
  settings.kind = KindOfLocation(settings.source);
  if (!settings.source_class.empty()) {
    const SourceClass& known = FindSourceClass(settings.source_class);
    settings.kind = known.kind;
    Fill(settings.files.format, known.format);
    settings.debezium = settings.debezium || known.name.ends_with("DebeziumSource");
    settings.follows_deletes = false;
    Fill(settings.source, known.kind == SourceKind::kFolder     ? folder
                          : known.kind == SourceKind::kTable    ? table
                          : known.kind == SourceKind::kDatabase ? database
                                                                : "kafka:///");
    // Hudi Streamer goes by --op alone.
    settings.options.erase("hoodie.datasource.write.operation");
  }
  if (settings.source.empty()) {
    Refuse("the stream has no source. Give one, or with a source class, its option: ", kPrefix,
           "source.dfs.root, source.hoodieincr.path or jdbc.url");
  }
  if (settings.kind == SourceKind::kDatabase)
    settings.source = FromJdbcUrl(settings.source, user, password);
}

// Whatever is nobody else's is a setting of the Kafka client, as in Hudi Streamer.
void ReadKafka(StreamSettings& settings, StreamerOptions& own, const Note& note) {
  for (auto& [name, value] : std::exchange(settings.options, {})) {
    const auto starts = [&](const std::string& start) { return name.starts_with(start); };
    if (std::ranges::any_of(SplitList("hoodie., parka., spark., fs., hive."), starts)) {
      settings.options[name] = value;
    } else {
      settings.kafka[starts("kafka.") ? name.substr(6) : name] = Trim(value);
    }
  }
  settings.commits_to_group = own.TakeFlag("source.kafka.enable.commit.offset");
  settings.adds_offset_columns = own.TakeFlag("source.kafka.append.offsets");
  settings.checkpoint_is_time = ToLower(own.Take("source.kafka.checkpoint.type")) == "timestamp";
  const std::optional<std::int64_t> events = own.TakeCount("kafka.source.maxEvents");
  if (settings.kind != SourceKind::kKafka) {
    // A properties file is often shared between sources.
    if (settings.source_class.empty() && !settings.kafka.empty()) {
      std::erase_if(settings.kafka, [&](const auto& entry) {
        return !IsRegistrySetting(entry.first) && settings.options.insert(entry).second;
      });
    }
    if (!settings.kafka.empty()) note("the settings of Kafka do not apply to this source");
    return;
  }
  if (!settings.batch_rows) settings.batch_rows = events;
  // Larger batches are hardly faster, and this keeps the whole process under 500 MB.
  constexpr std::int64_t kMemoryBytes = std::int64_t{192} << 20;
  settings.options.emplace("parka.memory",
                           std::to_string(std::min(Settings({}).memory_bytes, kMemoryBytes)));
  const std::string address = settings.source.substr(std::min<size_t>(8, settings.source.size()));
  const size_t slash = std::min(address.find('/'), address.size());
  if (!ToLower(settings.source).starts_with("kafka://") ||
      address.find_first_of("@?") != address.npos)
    Refuse("a Kafka source is kafka://BROKERS/TOPIC, with its settings as options");
  if (slash > 0) settings.kafka["bootstrap.servers"] = address.substr(0, slash);
  if (slash + 1 < address.size()) settings.topic = address.substr(slash + 1);
  if (settings.topic.empty() || ValueOf(settings.kafka, "bootstrap.servers").empty()) {
    Refuse("a Kafka source is kafka://BROKERS/TOPIC, or needs the options bootstrap.servers and ",
           kPrefix, "source.kafka.topic");
  }
  Fill(settings.start, ToLower(TakeOption(settings.kafka, "auto.offset.reset")));
  if (!settings.source_class.empty()) Fill(settings.start, "latest");
  Fill(settings.registry, ValueOf(settings.kafka, "schema.registry.url"));
  settings.timeout_ms =
      ParseInt(ValueOf(settings.kafka, "request.timeout.ms")).value_or(settings.timeout_ms);
  if ((settings.commits_to_group || settings.start == "group") &&
      !settings.kafka.contains("group.id"))
    Refuse("the offsets of a consumer group need the option group.id");
}

void ReadSchemas(StreamSettings& settings, StreamerOptions& own) {
  const std::string file = own.Take("schemaprovider.source.schema.file");
  const std::string target_file = own.Take("schemaprovider.target.schema.file");
  const std::string url = own.Take("schemaprovider.registry.url");
  const std::string target_url = own.Take("schemaprovider.registry.targetUrl");
  if (const std::string name = SimpleName(settings.schema_provider_class); !name.empty()) {
    const bool is_file = name == "FilebasedSchemaProvider";
    if (!is_file && name != "SchemaRegistryProvider" &&
        name != "NullTargetSchemaRegistryProvider") {
      Fail(ErrorCode::kUnsupported, "the schema provider ", Quote(settings.schema_provider_class),
           " is not supported; Parka has FilebasedSchemaProvider and SchemaRegistryProvider");
    }
    Fill(settings.schema_file, is_file ? file : url);
    if (!name.starts_with("Null")) settings.target_schema = is_file ? target_file : target_url;
    if (settings.schema_file.empty()) {
      Refuse(name, " needs the option ", kPrefix, "schemaprovider.",
             is_file ? "source.schema.file" : "registry.url");
    }
  }
  if (settings.kind != SourceKind::kKafka) return;
  // Where both are given, the one with a user serves for both.
  if (settings.registry.empty() || url.find('@') != std::string::npos) settings.registry = url;
  Fill(settings.files.format, settings.registry.empty() ? "json" : "avro");
  if (settings.files.format == "jsonl") settings.files.format = "json";
  if (settings.files.format != "json" && settings.files.format != "avro")
    Refuse("Kafka messages are read as json or avro, not ", Quote(settings.files.format));
  if (settings.files.format == "avro" && settings.registry.empty() && settings.schema_file.empty())
    Refuse("Avro messages need a schema registry, or a file with their schema");
}

void ReadOtherSources(StreamSettings& settings, StreamerOptions& own) {
  const bool is_hudis = !settings.source_class.empty();
  Fill(settings.source_table, own.Take("jdbc.table.name"));
  Fill(settings.column, own.Take("jdbc.table.incr.column.name"));
  if (ToLower(own.Take("jdbc.incr.pull")) == "false" && settings.kind == SourceKind::kDatabase) {
    Fail(ErrorCode::kUnsupported, "Parka reads a database only incrementally, so ", kPrefix,
         "jdbc.incr.pull must be true");
  }
  if (settings.kind == SourceKind::kDatabase &&
      (settings.source_table.empty() || settings.column.empty()))
    Refuse("a database source needs its table, and a column that grows with each change");

  Fill(settings.files.delimiter, own.Take("csv.sep"));
  Fill(settings.files.delimiter, own.Take("csv.delimiter"));
  Fill(settings.files.encoding, own.Take("csv.encoding"));
  if (!own.TakeFlag("csv.header") && is_hudis && settings.files.format == "csv") {
    Fail(ErrorCode::kUnsupported,
         "Parka reads only CSV files with a header. If these have one, set ", kPrefix,
         "csv.header=true");
  }

  settings.batch_commits = own.TakeCount("source.hoodieincr.num_instants");
  const std::string strategy = ToUpper(own.Take("source.hoodieincr.missing.checkpoint.strategy"));
  const bool only_last = own.TakeFlag("source.hoodieincr.read_latest_on_missing_ckpt");
  if (settings.kind == SourceKind::kTable && (strategy == "READ_LATEST" || only_last))
    Fill(settings.start, kLastCommitStart);
  own.Take("source.hoodieincr.drop.all.meta.fields.from.source");
  if (const std::string deletes = TakeOption(settings.options, "parka.stream.deletes");
      !deletes.empty())
    settings.follows_deletes = ToLower(deletes) != "false";
}

void CheckFits(const StreamSettings& settings) {
  const auto only_for = [&](SourceKind kind, bool is_given, const char* what) {
    if (is_given && settings.kind != kind)
      Refuse(what, " only to a ",
             kind == SourceKind::kKafka ? "Kafka source" : "database source: PostgreSQL or SQLite");
  };
  only_for(SourceKind::kKafka, settings.debezium, "Debezium envelopes apply");
  only_for(SourceKind::kKafka, !settings.registry.empty(), "a schema registry applies");
  if (settings.source_class.empty()) {
    only_for(SourceKind::kDatabase, !settings.column.empty() || !settings.source_table.empty(),
             "a source table and a column apply");
  }
  for (const auto& limit : {settings.batch_rows, settings.batch_bytes, settings.batches_max}) {
    if (limit.value_or(1) < 1) Refuse("a limit on batches must be above 0");
  }
  constexpr double kSecondsMax = 1e8;
  for (const double seconds : {settings.batch_seconds.value_or(0), settings.interval_seconds}) {
    if (!(seconds >= 0 && seconds < kSecondsMax)) Refuse("a time must be from 0 to 3 years");
  }
}

}  // namespace

StreamSettings::StreamSettings(StreamOptions given, const Note& note)
    : StreamOptions(std::move(given)) {
  StreamerOptions own(options);
  ReadSourceLocation(*this, own);
  ReadKafka(*this, own, note);
  ReadSchemas(*this, own);
  ReadOtherSources(*this, own);
  Fill(transform, own.Take("transformer.sql"));
  transform_file = own.Take("transformer.sql.file");
  own.RefuseRest(note);

  const std::string errors = TakeOption(options, "hoodie.errortable.base.path");
  if (ToLower(TakeOption(options, "hoodie.errortable.enable")) == "true") {
    Fill(error_table, errors);
    if (error_table.empty()) Refuse("the error table needs the option hoodie.errortable.base.path");
  }
  std::erase_if(options,
                [](const auto& entry) { return entry.first.starts_with("hoodie.errortable."); });
  // A stream's services are all asynchronous.
  if (ToLower(ValueOf(options, "hoodie.clustering.async.enabled")) == "true")
    options["hoodie.clustering.inline"] = "true";
  // A record that omits a column must fare the same in whichever batch it comes.
  options.emplace("hoodie.write.set.null.for.missing.columns", "true");
  CheckFits(*this);
}

}  // namespace parka

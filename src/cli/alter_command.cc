// `parka alter`: changing a table's columns, name and properties.
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/display.h"
#include "cli/flags.h"
#include "cli/output.h"
#include "cli/reports.h"
#include "cli/settings.h"

namespace parka::cli {
namespace {

// What a command line asks for.
struct Request {
  std::vector<ColumnChange> changes;
  Options values;
  std::vector<std::string> unset;
  std::optional<std::string> name;
  bool lists = false;

  bool changes_properties() const { return !values.empty() || !unset.empty(); }
};

class RequestParser {
 public:
  explicit RequestParser(std::vector<std::string> words) : words_(std::move(words)) {}

  Request Parse() && {
    while (next_ < words_.size()) ParseAction();
    const int kinds = static_cast<int>(!request_.changes.empty()) +
                      static_cast<int>(request_.changes_properties()) +
                      static_cast<int>(request_.name.has_value()) +
                      static_cast<int>(request_.lists);
    if (kinds > 1) {
      throw UsageError("columns, properties and the table's name each take a command of their own");
    }
    return std::move(request_);
  }

 private:
  void ParseAction() {
    action_ = words_[next_++];
    const std::string action = ToLower(action_);
    if (action == "set") {
      const std::string& pair = Next("NAME=VALUE");
      const size_t equals = pair.find('=');
      if (equals == std::string::npos) throw UsageError("set takes NAME=VALUE, not " + Quote(pair));
      request_.values[pair.substr(0, equals)] = pair.substr(equals + 1);
    } else if (action == "unset") {
      request_.unset.push_back(Next("NAME"));
    } else if (action == "rename-table") {
      request_.name = Next("NAME");
    } else if (action == "properties") {
      request_.lists = true;
    } else {
      request_.changes.push_back(ParseChange(action));
    }
  }

  // Braces evaluate their items in order.
  ColumnChange ParseChange(const std::string& action) {
    if (action == "add") return Placed(AddColumn{NextColumn(), NextType()});
    if (action == "drop") return DropColumn{NextColumn()};
    if (action == "rename") return RenameColumn{NextColumn(), Next("NAME")};
    if (action == "retype") return RetypeColumn{NextColumn(), NextType()};
    if (action == "nullable") return SetNullable{NextColumn(), true};
    if (action == "required") return SetNullable{NextColumn(), false};
    if (action == "comment") return CommentColumn{NextColumn(), Next("TEXT")};
    if (action != "move") {
      throw UsageError(Concat(
          "expected a change such as add, drop or rename, not ", Quote(action_),
          Suggestion(action, {"add", "drop", "rename", "move", "retype", "nullable", "required",
                              "comment", "set", "unset", "properties", "rename-table"})));
    }
    MoveColumn move = Placed(MoveColumn{NextColumn()});
    if (!move.first && move.after.empty()) throw UsageError("move needs `first` or `after COLUMN`");
    return move;
  }

  template <typename Change>
  Change Placed(Change change) {
    const std::string word = next_ < words_.size() ? ToLower(words_[next_]) : "";
    if (word != "first" && word != "after") return change;
    action_ = words_[next_++];
    change.first = word == "first";
    if (!change.first) change.after = Next("COLUMN");
    return change;
  }

  const std::string& Next(std::string_view what) {
    if (next_ == words_.size()) throw UsageError(Concat("missing ", what, " after ", action_));
    return words_[next_++];
  }

  ColumnPath NextColumn() { return Split(Next("COLUMN"), '.'); }

  ColumnType NextType() {
    try {
      return ColumnType::FromSql(Next("TYPE"));
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  }

  const std::vector<std::string> words_;
  size_t next_ = 0;
  std::string action_;
  Request request_;
};

std::string PropertiesJson(const Options& properties) {
  return nlohmann::json(properties).dump(2, ' ', false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

void RunAlter(const Arguments& arguments) {
  const Request request = RequestParser(arguments.AfterTable()).Parse();
  const Table table = OpenTable(arguments, WithProgress());
  const bool as_json = arguments.Has("--json");
  if (!request.changes.empty()) {
    const Commit commit = table.Alter(request.changes);
    const std::string text = commit.instant.empty()
                                 ? "Nothing to commit: the columns are as asked for\n"
                                 : Concat("Committed ", commit.instant, ": changed the columns\n");
    return PrintDone(as_json ? CommitJson(commit) : text, text);
  }
  if (request.lists) {
    const Options properties = table.Properties();
    std::string text;
    for (const auto& [name, value] : properties) {
      text += MakeCell(Concat(name, "=", value)).text + "\n";
    }
    return Print(as_json ? PropertiesJson(properties) : text);
  }
  if (request.name) {
    table.Rename(*request.name);
  } else {
    table.SetProperties(request.values, request.unset);
  }
  const std::string text =
      request.name ? "Renamed the table to " + *request.name + "\n" : "Changed the properties\n";
  PrintDone(as_json ? PropertiesJson(table.Properties()) : text, text);
}

}  // namespace

std::vector<Command> AlterCommands() {
  return {
      {.name = "alter",
       .section = "Administration",
       .operands = "TABLE CHANGE...",
       .operands_min = 2,
       .operands_max = kAnyCount,
       .summary = "Change the table's columns, name or properties",
       .details =
           "Changes to columns apply in order, as one commit, and rewrite no data:\n"
           "  add COLUMN TYPE [PLACE]  Add a column, which is null in the rows that exist\n"
           "  drop COLUMN\n"
           "  rename COLUMN NAME\n"
           "  move COLUMN PLACE\n"
           "  retype COLUMN TYPE       Widen a number, or convert to or from a string\n"
           "  nullable COLUMN\n"
           "  required COLUMN          Refuse nulls; the column must have none\n"
           "  comment COLUMN TEXT\n"
           "\n"
           "COLUMN may be nested, as in address.city or stops.element.name. PLACE is `first`\n"
           "or `after SIBLING`. TYPE is spelled as in Spark SQL: bigint, decimal(10,2),\n"
           "array<int>, map<string,int>, struct<a:int>.\n"
           "\n"
           "  set NAME=VALUE           Store an option, or a label of your own\n"
           "  unset NAME\n"
           "  properties               List the properties\n"
           "  rename-table NAME        Change the table's name; its folder stays",
       .groups = {Own({kJson}), SettingsFlags()},
       .examples = {"parka alter trips add tip 'decimal(10,2)' after fare",
                    "parka alter trips drop driver rename rider passenger",
                    "parka alter trips set hoodie.clean.commits.retained=20 set owner=ana"},
       .run = RunAlter},
  };
}

}  // namespace parka::cli

// `report`: a study as one HTML file.
#include <nlohmann/json.hpp>

#include "results/store/database/database.hpp"
#include "studies/queries/report.hpp"
#include "studies/stored/stored_study.hpp"
#include "tools/cli/commands/commands.hpp"
#include "tools/cli/display/output.hpp"
#include "tools/cli/files/saving.hpp"

namespace lockstep::cli {

int report(const Arguments& arguments) {
  sqlite::Connection db = open_for_reading(arguments.database);
  const StudyReader reader(db, arguments.study, arguments.result);
  const std::string page = report_of(reader);
  db.end_snapshot();
  const std::string path = arguments.output.value_or("report.html");
  protect_events(path, "report", files_of(reader.study()));
  save_text(path, page);
  if (arguments.json) {
    print_json({{"file", path}, {"study", reader.study().name}});
  } else {
    print_remark(fmt::format("Wrote the report of {} to {}.", quote(reader.study().name), path));
  }
  return kSuccess;
}

}  // namespace lockstep::cli

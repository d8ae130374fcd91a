// A report shows a study as one HTML page, which needs no network. The scripts in web/ draw it.
#pragma once

#include "results/store/reader.hpp"

namespace lockstep::results {

// A page needs these, and the store cannot work them out.
struct PageNotes {
  std::vector<engine::TrialView> views;
  Names default_columns;    // The table of trials shows these at first.
  std::string search_note;  // It explains the hyperparameters.
  std::string study_file;
};

// Throws InputError if lockstep was built without D3.
std::string report_page(const StudyReader& reader, const StudySummary& summary,
                        const TrialTable& trials, const PageNotes& notes);

// Returns web/page.html with its style and scripts, or "" without D3. The build generates this.
std::string_view page_template();

}  // namespace lockstep::results

// A study as one HTML page, which needs no network. The scripts in web/ draw it.
#pragma once

#include "results/store/reader.hpp"

namespace lockstep {

// What a page needs that the store cannot work out.
struct PageNotes {
  std::vector<TrialView> views;
  Names usual_columns;      // of the TrialTable
  std::string search_note;  // on what its hyperparameters mean
  std::string study_file;
};

// Throws InputError if lockstep was built without D3.
std::string report_page(const StudyReader& reader, const StudySummary& summary,
                        const TrialTable& trials, const PageNotes& notes);

// web/page.html with its style and scripts, or nothing without D3. The build writes it.
std::string_view page_template();

}  // namespace lockstep

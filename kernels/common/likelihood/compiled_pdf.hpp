// A compiled formula packs together all that a pass over events reads of a formula and its density.
#pragma once

#include "kernels/common/likelihood/formula.hpp"

namespace lockstep::kernels {

struct DigestPdf {
  PdfUse use;
  Density::Room room;
};

struct DigestTerm {
  uint64_t pdfs;  // This is Term::pdfs.
  double coefficient;

  // Removes one observable's byte, and moves the later ones down.
  LOCKSTEP_PORTABLE uint64_t pdfs_without(int observable) const {
    const uint64_t earlier = (uint64_t{1} << 8 * observable) - 1;
    return (pdfs & earlier) | (pdfs >> 8 & ~earlier);
  }
};

struct Digest {
  int observables, pdf_count, term_count, first_term_sum;
  const DigestPdf* pdfs;
  const DigestTerm* terms;

  // Fills the two arrays, and ends with a barrier.
  template <class Team>
  LOCKSTEP_PORTABLE static Digest of(Team& team, const Formula& formula, const Density& density,
                                     DigestPdf* pdfs, DigestTerm* terms) {
    team.for_each(formula.pdf_count, [&](int i) { pdfs[i] = {formula.pdfs[i], density.pdfs[i]}; });
    team.for_each(formula.term_count, [&](int t) {
      terms[t] = {formula.terms[t].pdfs, density.coefficients[t]};
    });
    team.sync();
    return {formula.observables,
            formula.pdf_count,
            formula.term_count,
            formula.term_sum(0),
            pdfs,
            terms};
  }
};

}  // namespace lockstep::kernels

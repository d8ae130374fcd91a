// This header lists the PDFs. pdfs/pdf.hpp says how to add one.
#pragma once

#include <type_traits>

#include "kernels/common/likelihood/pdfs/backgrounds.hpp"
#include "kernels/common/likelihood/pdfs/peaks.hpp"
#include "kernels/common/likelihood/pdfs/smeared_decay.hpp"
#include "kernels/common/likelihood/pdfs/tabulated.hpp"
#include "kernels/common/likelihood/pdfs/voigtian.hpp"

namespace lockstep::kernels {

// An event's channel is one more observable, which is from k to k + 1 in channel k.
struct InChannel {
  static constexpr PdfInfo kInfo{"", "channel", ""};
  static constexpr int kArguments = 1;
  double first;

  LOCKSTEP_PORTABLE static InChannel of(const double* a, Support /*support*/) { return {a[0]}; }
  template <class M, class L>
  LOCKSTEP_PORTABLE L value(L x) const {
    return (x - first) * (first + 1 - x) > 0 ? 1 - L{} : L{};
  }
  template <class M, class L>
  LOCKSTEP_PORTABLE void add_gradient(L /*x*/, L /*value*/, L /*adjoint*/, L* /*sums*/) const {}
  template <class T>
  LOCKSTEP_PORTABLE static T integral(const T* a, Support /*support*/, double from, double to) {
    return greater(
        lesser(to, without_derivative(a[0]) + 1) - greater(from, without_derivative(a[0])), 0.0);
  }
};

template <class... Kinds>
struct PdfList {
  static constexpr int kCount = sizeof...(Kinds);

  // Calls visit with a null pointer to the PDF at index `kind` in the list.
  template <class Visit>
  LOCKSTEP_PORTABLE static void with(int kind, Visit visit) {
    int index = 0;
    static_cast<void>(((kind == index++ && (visit(static_cast<Kinds*>(nullptr)), true)) || ...));
  }
};

using Pdfs = PdfList<Gaussian, BifurcatedGaussian, Exponential, BasisSeries<Powers>,
                     BasisSeries<ChebyshevPolynomials>, Bernstein, CrystalBall, DoubleCrystalBall,
                     BreitWigner, Voigtian, Johnson, Argus, Decay, SmearedDecay, Uniform, Tabulated,
                     InChannel>;
// These need many registers. A model without any gets a pass that leaves them out, and is faster.
template <class Pdf>
constexpr bool kIsLargePdf =
    std::is_same_v<Pdf, Bernstein> || std::is_same_v<Pdf, DoubleCrystalBall> ||
    std::is_same_v<Pdf, Voigtian> || std::is_same_v<Pdf, Johnson> ||
    std::is_same_v<Pdf, SmearedDecay> || std::is_same_v<Pdf, Tabulated>;

constexpr int kTabulatedPdf = Pdfs::kCount - 2;  // A study can name all those before it.
constexpr int kChannelPdf = Pdfs::kCount - 1;
constexpr int kConditionalPdf =
    Pdfs::kCount;  // It stands for one whose arguments follow the event.

}  // namespace lockstep::kernels

// This program writes FILE through ROOT, with the same three entries in a TTree and an RNTuple.
#include <TAttMarker.h>
#include <TFile.h>
#include <TTree.h>

#include <ROOT/RNTupleModel.hxx>
#include <ROOT/RNTupleWriter.hxx>
#include <array>
#include <cstdio>

namespace {

constexpr int kEntries = 3;
constexpr uint64_t kFirstEvent = UINT64_MAX - kEntries;

std::vector<float> jets_of(int entry) {
  std::vector<float> jets(entry);
  for (int i = 0; i < entry; ++i) jets[i] = static_cast<float>(10 * entry - i);
  return jets;
}

void write_tree(TDirectory& folder) {
  folder.cd();
  TTree tree("tree", "");
  struct {
    float x, y;
  } point{};
  float tag = 0;
  bool passes = false;
  ULong64_t event = 0;
  int count = 0;
  std::array<float, kEntries> counted{};
  std::array<short, 2> fixed{};
  std::string kind;
  std::vector<float> jets;
  std::vector<std::string> words;
  TAttMarker marker;
  tree.Branch("b-tag", &tag, "b-tag/F");
  tree.Branch("passes", &passes);
  tree.Branch("event", &event);
  tree.Branch("kind", &kind);
  tree.Branch("jets", &jets);
  tree.Branch("fixed", fixed.data(), "fixed[2]/S");
  tree.Branch("point", &point, "x/F:y/F");
  tree.Branch("words", &words);
  tree.Branch("count", &count);
  tree.Branch("counted", counted.data(), "counted[count]/F");
  tree.Branch("marker", &marker);
  for (count = 0; count < kEntries; ++count) {
    tag = 0.5F * static_cast<float>(count);
    passes = count != 1;
    event = kFirstEvent + count;
    kind = count == 0 ? "mu" : "NA";
    jets = jets_of(count);
    std::ranges::copy(jets, counted.begin());
    fixed = {1, static_cast<short>(-count)};
    point = {tag, -tag};
    marker.SetMarkerSize(tag + 1);
    if (count == 1) tree.Branch("late", &tag);
    tree.Fill();
    tree.AutoSave();  // This leaves earlier cycles in the file.
  }
  tree.Write();
}

void write_ntuple(TFile& file) {
  auto model = ROOT::RNTupleModel::Create();
  const auto tag = model->MakeField<float>("b-tag");
  const auto passes = model->MakeField<bool>("passes");
  const auto event = model->MakeField<uint64_t>("event");
  const auto kind = model->MakeField<std::string>("kind");
  const auto jets = model->MakeField<std::vector<float>>("jets");
  const auto fixed = model->MakeField<std::array<std::array<int16_t, 2>, 1>>("fixed");
  const auto pairs = model->MakeField<std::vector<std::pair<float, int>>>("pairs");
  model->MakeField<std::vector<std::string>>("words");
  const auto writer = ROOT::RNTupleWriter::Append(std::move(model), "ntuple", file);
  for (int entry = 0; entry < kEntries; ++entry) {
    *tag = 0.5F * static_cast<float>(entry);
    *passes = entry != 1;
    *event = kFirstEvent + entry;
    *kind = entry == 0 ? "mu" : "NA";
    *jets = jets_of(entry);
    (*fixed)[0] = {1, static_cast<int16_t>(-entry)};
    pairs->emplace_back(*tag, entry);
    writer->Fill();
    if (entry == 1) writer->CommitCluster();
  }
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) return 2;
  TFile file(argv[1], "RECREATE");
  write_tree(*file.mkdir("folder"));
  write_ntuple(file);
  return 0;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}

// This file writes columns as a TTree, in a ROOT file in memory.
#include <TMemFile.h>
#include <TTree.h>

#include <deque>
#include <stdexcept>

#include "io/served/root/served_table.hpp"

namespace lockstep::io::served {
namespace {

// Holds the value that a branch is filled from.
struct Slot {
  uint64_t bits = 0;
  std::string text;
};

const char* leaf_type(WireColumn::Type type) {
  if (type == WireColumn::Type::kDouble) return "/D";
  return type == WireColumn::Type::kSigned ? "/L" : "/l";
}

}  // namespace

std::string write_tree(const std::string& name, const Message& names,
                       const std::vector<WireColumn>& columns) {
  constexpr WireColumn::Type kText = WireColumn::Type::kText;
  std::deque<Slot> slots(columns.size());
  TMemFile file("lockstep.root", "RECREATE");
  TTree tree(name.c_str(), name.c_str());
  size_t rows = 0;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].type == kText) {
      tree.Branch(names[i].c_str(), &slots[i].text);
      rows = columns[i].ends.size();
    } else {
      tree.Branch(names[i].c_str(), &slots[i].bits,
                  (names[i] + leaf_type(columns[i].type)).c_str());
      rows = columns[i].values.size() / sizeof(uint64_t);
    }
  }
  for (size_t row = 0; row < rows; ++row) {
    for (size_t i = 0; i < columns.size(); ++i) {
      if (columns[i].type == kText) {
        slots[i].text = columns[i].text(row);
      } else {
        std::memcpy(&slots[i].bits, &columns[i].values[row * sizeof(uint64_t)], sizeof(uint64_t));
      }
    }
    if (tree.Fill() < 0) throw std::runtime_error("ROOT could not fill the tree");
  }
  file.Write(nullptr, TObject::kOverwrite);
  std::string bytes(file.GetEND(), '\0');
  file.CopyTo(bytes.data(), file.GetEND());
  return bytes;
}

}  // namespace lockstep::io::served

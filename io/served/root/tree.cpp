// This file serves a TTree's leaves as columns.
#include <TBranchElement.h>
#include <TClass.h>
#include <TLeaf.h>
#include <TLeafC.h>
#include <TTree.h>
#include <TTreeReader.h>
#include <TTreeReaderArray.h>
#include <TTreeReaderValue.h>
#include <TVirtualCollectionProxy.h>

#include <stdexcept>

#include "io/served/root/served_table.hpp"

namespace lockstep::io::served {
namespace {

[[noreturn]] void fail_at(const std::string& branch, uint64_t entry) {
  throw std::runtime_error("branch " + branch + " is unreadable at entry " + std::to_string(entry));
}

std::string without_dimensions(const std::string& name) { return name.substr(0, name.find('[')); }

bool has_several_values(const TLeaf& leaf) {
  return leaf.GetLeafCount() != nullptr || leaf.GetLenStatic() > 1;
}

// Serves a leaf of a branch that was made from a list of leaves.
ServedColumn plain_column(TLeaf* leaf) {
  TBranch* branch = leaf->GetBranch();
  ServedColumn column{branch->GetName(), has_several_values(*leaf) ? Shape::kArray : Shape::kNumber,
                      leaf->GetTypeName()};
  if (branch->GetNleaves() > 1) column.name += std::string(".") + leaf->GetName();
  if (leaf->InheritsFrom(TLeafC::Class())) column.shape = Shape::kText;
  const bool is_long = leaf->GetLenType() == sizeof(uint64_t) && !column.type.starts_with("Double");
  ServedColumn::Reader reader = [=, shape = column.shape](uint64_t entry, WireColumn& to) {
    if (branch->GetEntry(static_cast<Long64_t>(entry)) < 0) fail_at(branch->GetName(), entry);
    if (shape == Shape::kText) {
      add_value(to, std::string(static_cast<const char*>(leaf->GetValuePointer())));
    } else if (shape == Shape::kArray) {
      for (int i = 0, size = leaf->GetLen(); i < size; ++i) to.add(leaf->GetValue(i));
      to.end_row();
    } else if (!is_long) {
      to.add(leaf->GetValue(0));
    } else if (leaf->IsUnsigned()) {
      add_value(to, static_cast<uint64_t>(leaf->GetValueLong64(0)));
    } else {
      add_value(to, leaf->GetValueLong64(0));
    }
  };
  column.open = [kept = std::move(reader)] { return ServedColumn::Reader(kept); };
  return column;
}

template <template <class> class Access, class T>
ServedColumn::Reader proxy_reader(TTree* tree, const std::string& name) {
  struct Proxy {
    TTreeReader reader;
    Access<T> access;
    Proxy(TTree* of, const std::string& branch) : reader(of), access(reader, branch.c_str()) {}
  };
  return [name, proxy = std::make_shared<Proxy>(tree, name)](uint64_t entry, WireColumn& to) {
    if (proxy->reader.SetEntry(static_cast<Long64_t>(entry)) != TTreeReader::kEntryValid) {
      fail_at(name, entry);
    }
    if constexpr (std::is_same_v<Access<T>, TTreeReaderArray<T>>) {
      for (size_t i = 0, size = proxy->access.GetSize(); i < size; ++i) {
        to.add(static_cast<double>(proxy->access[i]));
      }
      to.end_row();
    } else {
      const T* value = proxy->access.Get();
      if (value == nullptr) fail_at(name, entry);
      add_value(to, *value);
    }
  };
}

using OpenProxy = ServedColumn::Reader (*)(TTree*, const std::string&);

// Returns null for a type that is no number.
template <template <class> class Access>
OpenProxy proxy_for(EDataType type) {
  switch (type) {
    case kBool_t: return proxy_reader<Access, Bool_t>;
    case kChar_t: return proxy_reader<Access, Char_t>;
    case kUChar_t: return proxy_reader<Access, UChar_t>;
    case kShort_t: return proxy_reader<Access, Short_t>;
    case kUShort_t: return proxy_reader<Access, UShort_t>;
    case kCounter:
    case kInt_t: return proxy_reader<Access, Int_t>;
    case kUInt_t: return proxy_reader<Access, UInt_t>;
    case kLong_t: return proxy_reader<Access, Long_t>;
    case kULong_t: return proxy_reader<Access, ULong_t>;
    case kLong64_t: return proxy_reader<Access, Long64_t>;
    case kULong64_t: return proxy_reader<Access, ULong64_t>;
    case kFloat16_t:
    case kFloat_t: return proxy_reader<Access, Float_t>;
    case kDouble32_t:
    case kDouble_t: return proxy_reader<Access, Double_t>;
    default: return nullptr;
  }
}

// Serves a string, a collection of numbers, or a member of a split object or collection.
ServedColumn object_column(TLeaf* leaf) {
  TBranch* branch = leaf->GetBranch();
  ServedColumn column{without_dimensions(branch->GetFullName().Data()), Shape::kUnreadable,
                      leaf->GetTypeName()};
  TClass* kind = nullptr;
  EDataType type = kOther_t;
  if (!branch->InheritsFrom(TBranchElement::Class()) || branch->GetExpectedType(kind, type) != 0) {
    return column;
  }
  bool is_array = has_several_values(*leaf);
  OpenProxy open = nullptr;
  if (kind == nullptr) {
    open = is_array ? proxy_for<TTreeReaderArray>(type) : proxy_for<TTreeReaderValue>(type);
  } else if (!is_array && kind == TClass::GetClass<std::string>()) {
    open = proxy_reader<TTreeReaderValue, std::string>;
  } else if (const TVirtualCollectionProxy* items = kind->GetCollectionProxy();
             !is_array && items != nullptr && items->GetValueClass() == nullptr) {
    open = proxy_for<TTreeReaderArray>(items->GetType());
    is_array = true;
  }
  if (open == nullptr) return column;
  column.shape = kind == nullptr ? Shape::kNumber : Shape::kText;
  if (is_array) column.shape = Shape::kArray;
  column.open = [open, branch, name = column.name] { return open(branch->GetTree(), name); };
  return column;
}

}  // namespace

ServedTable serve_tree(TTree& tree) {
  tree.SetCacheSize(0);  // The cache suits reading entry by entry, and this reads by branch.
  ServedTable table{.entries = static_cast<uint64_t>(tree.GetEntries())};
  for (TObject* object : *tree.GetListOfLeaves()) {
    auto* leaf = dynamic_cast<TLeaf*>(object);
    TBranch* branch = leaf->GetBranch();
    if (!branch->GetListOfBranches()->IsEmpty()) continue;
    ServedColumn& column = table.columns.emplace_back(
        branch->IsA() == TBranch::Class() ? plain_column(leaf) : object_column(leaf));
    if (branch->GetEntries() >= tree.GetEntries()) continue;
    // ROOT would repeat its last value, and nothing tells which entries it lacks.
    const std::string error = "branch " + column.name + " has " +
                              std::to_string(branch->GetEntries()) + " entries, and its tree " +
                              std::to_string(table.entries) + ". Leave the branch out";
    column.open = [error]() -> ServedColumn::Reader { throw std::runtime_error(error); };
  }
  return table;
}

}  // namespace lockstep::io::served

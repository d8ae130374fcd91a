// This file serves an RNTuple's fields as columns.
#include <ROOT/RNTuple.hxx>
#include <ROOT/RNTupleReader.hxx>
#include <map>

#include "io/served/root/served_table.hpp"

namespace lockstep::io::served {
namespace {

using ROOT::RNTupleReader;

// Says where a field's values lie: one for each entry, a fixed number, or as a collection says.
struct FieldLayout {
  ROOT::DescriptorId_t field;
  std::optional<ROOT::DescriptorId_t> collection;
  size_t repetitions = 0;

  bool is_array() const { return collection || repetitions > 0; }
};

template <class T>
T plain_value(const T& value) {
  return value;
}

template <class T>
T plain_value(const ROOT::RNTupleCardinality<T>& size) {
  return size;
}

template <class T>
ServedColumn::Reader view_reader(RNTupleReader& reader, const FieldLayout& layout) {
  const auto view = std::make_shared<ROOT::RNTupleView<T>>(reader.GetView<T>(layout.field));
  if constexpr (!std::is_same_v<T, std::string>) {
    if (layout.collection) {
      const auto ranges = std::make_shared<ROOT::RNTupleCollectionView>(
          reader.GetCollectionView(*layout.collection));
      return [view, ranges](uint64_t entry, WireColumn& to) {
        for (const auto index : ranges->GetCollectionRange(entry)) {
          to.add(static_cast<double>((*view)(index)));
        }
        to.end_row();
      };
    }
    if (const size_t size = layout.repetitions; size > 0) {
      return [view, size](uint64_t entry, WireColumn& to) {
        for (size_t i = 0; i < size; ++i) to.add(static_cast<double>((*view)(entry * size + i)));
        to.end_row();
      };
    }
  }
  return [view](uint64_t entry, WireColumn& to) { add_value(to, plain_value((*view)(entry))); };
}

using OpenView = ServedColumn::Reader (*)(RNTupleReader&, const FieldLayout&);

// Returns null for a type that cannot be read.
OpenView view_for(const std::string& type) {
  static const std::map<std::string, OpenView> known{
      {"bool", view_reader<bool>},
      {"char", view_reader<char>},
      {"float", view_reader<float>},
      {"double", view_reader<double>},
      {"std::int8_t", view_reader<int8_t>},
      {"std::uint8_t", view_reader<uint8_t>},
      {"std::int16_t", view_reader<int16_t>},
      {"std::uint16_t", view_reader<uint16_t>},
      {"std::int32_t", view_reader<int32_t>},
      {"std::uint32_t", view_reader<uint32_t>},
      {"std::int64_t", view_reader<int64_t>},
      {"std::uint64_t", view_reader<uint64_t>},
      {"std::string", view_reader<std::string>},
      {"ROOT::RNTupleCardinality<std::uint32_t>", view_reader<ROOT::RNTupleCardinality<uint32_t>>},
      {"ROOT::RNTupleCardinality<std::uint64_t>", view_reader<ROOT::RNTupleCardinality<uint64_t>>}};
  const auto found = known.find(type);
  return found == known.end() ? nullptr : found->second;
}

// A record's members are called RECORD.MEMBER, also within a collection.
void add_field(RNTupleReader& reader, const std::string& name, FieldLayout layout,
               ServedTable& table) {
  const ROOT::RNTupleDescriptor& descriptor = reader.GetDescriptor();
  const ROOT::RFieldDescriptor& field = descriptor.GetFieldDescriptor(layout.field);
  const std::vector<ROOT::DescriptorId_t>& parts = field.GetLinkIds();
  const bool is_collection = field.GetStructure() == ROOT::ENTupleStructure::kCollection;
  if (field.GetStructure() == ROOT::ENTupleStructure::kRecord) {
    for (const ROOT::DescriptorId_t part : parts) {
      const std::string& member = descriptor.GetFieldDescriptor(part).GetFieldName();
      const bool is_base = member.starts_with(':');
      layout.field = part;
      std::string whole = name;
      if (!is_base) whole.append(name.empty() ? "" : ".").append(member);
      add_field(reader, whole, layout, table);
    }
    return;
  }
  if (field.GetNRepetitions() > 0 && layout.repetitions > 0 && parts.size() == 1) {
    add_field(reader, name, {parts[0], std::nullopt, layout.repetitions * field.GetNRepetitions()},
              table);
    return;
  }
  if ((is_collection || field.GetNRepetitions() > 0) && !layout.is_array() && parts.size() == 1) {
    add_field(reader, name,
              {parts[0], is_collection ? std::optional(layout.field) : std::nullopt,
               field.GetNRepetitions()},
              table);
    return;
  }
  const std::string& type = field.GetTypeName();
  ServedColumn& column = table.columns.emplace_back(
      ServedColumn{name, Shape::kUnreadable, (layout.is_array() ? "arrays of " : "") + type});
  const OpenView open = view_for(type);
  const bool is_text = type == "std::string";
  if (open == nullptr || (is_text && layout.is_array())) return;
  column.shape = is_text ? Shape::kText : Shape::kNumber;
  if (layout.is_array()) column.shape = Shape::kArray;
  column.open = [open, &reader, layout] { return open(reader, layout); };
}

}  // namespace

ServedTable serve_ntuple(const ROOT::RNTuple& anchor) {
  ROOT::RNTupleReadOptions options;
  // Each server reads only some ranges of entries, so reading ahead would be wasted.
  options.SetClusterCache(ROOT::RNTupleReadOptions::EClusterCache::kOff);
  const std::shared_ptr<RNTupleReader> reader = RNTupleReader::Open(anchor, options);
  ServedTable table{.owner = reader, .entries = reader->GetNEntries()};
  add_field(*reader, "", {reader->GetDescriptor().GetFieldZeroId()}, table);
  return table;
}

}  // namespace lockstep::io::served

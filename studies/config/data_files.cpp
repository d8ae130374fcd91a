#include "studies/config/data_files.hpp"

#include <glob.h>
#include <sys/stat.h>

#include <nlohmann/json.hpp>

#include "io/file_bytes.hpp"

namespace lockstep::studies {
namespace {

namespace fs = std::filesystem;

// Returns the matches in byte order, whatever the locale. The folder's own name is no pattern.
std::vector<fs::path> matching_files(const fs::path& pattern, const fs::path& folder) {
  std::string escaped;
  const std::string whole = pattern.string();
  const size_t literal = whole.starts_with(folder.string()) ? folder.string().size() : 0;
  for (size_t i = 0; i < whole.size(); ++i) {
    if (i < literal && std::string_view("*?[\\").find(whole[i]) != std::string_view::npos) {
      escaped += '\\';
    }
    escaped += whole[i];
  }
  glob_t found{};
  glob(escaped.c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  std::ranges::sort(paths);
  return paths;
}

std::vector<fs::path> existing_files(const fs::path& path, const Node& node) {
  std::error_code error;
  if (io::names_no_file(path) || fs::exists(path, error)) return {path};
  if (node.text.find("://") != std::string::npos) {
    node.fail("only local files are read. Copy this one here first.");
  }
  if (node.text.find_first_of("*?[") != std::string::npos) {
    std::vector<fs::path> paths = matching_files(path, node.folder);
    if (paths.empty()) node.fail("no file matches {}.", path.string());
    return paths;
  }
  Names neighbours;
  for (const auto& entry : fs::directory_iterator(fs::absolute(path, error).parent_path(), error)) {
    neighbours.push_back(entry.path().filename().string());
  }
  std::ranges::sort(neighbours);
  const auto similar = nearest(path.filename().string(), neighbours);
  node.fail("there is no file {}. {}", path.string(),
            similar ? fmt::format("Did you mean {}?", quote(*similar))
                    : "A relative path starts at the study file, or on the command line at the "
                      "current folder.");
}

std::vector<Node> nonempty_items(const Node& node) {
  std::vector<Node> items = node.is_map() ? std::vector{node} : node.items();
  if (items.empty()) node.expected("at least one value");
  return items;
}

std::optional<Node> scalar_under(const Node& sample, std::string_view key) {
  const Node* node = sample.is_map() ? sample.find(key) : nullptr;
  if (node == nullptr) return std::nullopt;
  node->scalar();
  return *node;
}

// Pairs each file of events with the file of labels at the same index.
void pair_labels(const Node& labels, std::span<DataFile> files) {
  std::vector<fs::path> paths;
  for (const Node& item : nonempty_items(labels)) {
    std::ranges::copy(
        existing_files(io::TableAddress::parse(item.scalar(), item.folder).path, item),
        std::back_inserter(paths));
  }
  if (paths.size() != files.size()) {
    labels.fail("there {} {} of events, and {} of labels. Give each its own.",
                files.size() == 1 ? "is" : "are", counted(files.size(), "file"), paths.size());
  }
  for (size_t i = 0; i < files.size(); ++i) files[i].address.labels = paths[i];
}

std::string absolute_text(const fs::path& path) {
  return (io::names_no_file(path) ? path : fs::absolute(path)).string();
}

Json file_json(const DataFile& file) {
  Json json{{"path", absolute_text(file.address.path)}};
  if (file.address.tree) json["tree"] = *file.address.tree;
  if (file.address.labels) json["labels"] = absolute_text(*file.address.labels);
  if (file.weight) json["weight"] = file.weight->text;
  if (file.scale != 1) json["scale"] = file.scale;
  if (file.cut) json["cut"] = file.cut->text;
  if (!file.parameters.empty()) json["parameters"] = file.parameters;
  return json.size() == 1 ? json.at("path") : json;
}

void read_generation(const Node& sample, const Node& data, DataFile& file) {
  file.cross_section = scalar_under(sample, "cross_section");
  if (file.cross_section && !(file.cross_section->number() > 0)) {
    file.cross_section->expected("a number above 0");
  }
  if (file.cross_section && data.find("luminosity") == nullptr) {
    file.cross_section->fail("give data.luminosity too, in the inverse of this unit.");
  }
  if (const Node* sum = sample.find("sum_of_weights")) {
    if (!file.cross_section) sum->fail("this normalises a cross_section, which the sample lacks.");
    file.sum_of_weights = *sum;
  }
  const Node parameters = sample.section("parameters");
  if (parameters.children.empty() && parameters.text.empty()) return;
  if (!parameters.is_map()) parameters.expected("a map, such as {mass: 500}");
  const Node* declared = data.find("parameters");
  for (const Node& one : parameters.children) {
    if (declared == nullptr || std::ranges::count(declared->items(), one.name, &Node::text) == 0) {
      one.fail("list {} under data.parameters too.", quote(one.name));
    }
    file.parameters[one.name] = one.number();
  }
}

void rebase_samples(Node& node, const fs::path& folder) {
  for (Node& item : node.children) {
    if (!node.is_map() || item.name == "path" || item.name == "labels") {
      rebase_samples(item, folder);
    }
  }
  if (node.kind != Node::Kind::kScalar || node.text.starts_with("~/") ||
      io::names_no_file(node.text)) {
    return;
  }
  if (fs::path(node.text).is_relative()) {
    node.text = fs::proximate(fs::absolute(node.text), folder).string();
  }
}

}  // namespace

DataFiles DataFilesReader::training() {
  const Node* classes = data_.find("classes");
  if (classes != nullptr) {
    for (const char* key : {"path", "target", "labels"}) {
      if (const Node* node = data_.find(key)) {
        node->fail("data.classes gives the events and their classes. Keep one of the two.");
      }
    }
    if (classes->children.size() < 2) {
      classes->expected("a map from two classes or more to their files");
    }
    return read_classes(*classes);
  }
  DataFiles files = read_samples(data_.get("path"));
  if (const Node* labels = data_.find("labels")) pair_labels(*labels, files);
  return files;
}

DataFiles DataFilesReader::given(std::string_view key) {
  const Node* node = data_.find(key);
  const Node* classes = data_.find("classes");
  if (node == nullptr) return {};
  if (classes == nullptr) return read_samples(*node);
  DataFiles files = read_classes(*node);
  node->allow_only(names_of(classes->children));
  return files;
}

DataFiles DataFilesReader::read_classes(const Node& classes) {
  if (!classes.is_map()) classes.expected("a map from each class to its files");
  DataFiles files;
  for (const Node& one : classes.children) {
    for (DataFile& file : read_samples(one)) {
      file.class_name = one.name;
      files.push_back(std::move(file));
    }
  }
  return files;
}

DataFiles DataFilesReader::read_samples(const Node& samples) {
  DataFiles files;
  for (const Node& sample : nonempty_items(samples)) add_sample(sample, files);
  return files;
}

void DataFilesReader::add_sample(const Node& sample, DataFiles& files) {
  DataFile file{.weight = scalar_under(sample, "weight"),
                .cut = scalar_under(sample, "cut"),
                .sample = samples_++};
  if (sample.is_map()) {
    sample.allow_only({"path", "tree", "weight", "scale", "cut", "labels", "cross_section",
                       "sum_of_weights", "parameters"});
    read_generation(sample, data_, file);
  }
  if (const std::optional<Node> scale = scalar_under(sample, "scale")) file.scale = scale->number();
  const std::optional<Node> own_tree = scalar_under(sample, "tree");
  const std::optional<Node> tree = own_tree ? own_tree : scalar_under(data_, "tree");
  const size_t first = files.size();
  for (const Node& item : nonempty_items(sample.is_map() ? sample.get("path") : sample)) {
    file.address = io::TableAddress::parse(item.scalar(), item.folder);
    if (file.address.tree && own_tree) {
      own_tree->fail("the path names a tree already. Keep one of the two.");
    }
    if (!file.address.tree && tree) file.address.tree = tree->text;
    for (const fs::path& path : existing_files(file.address.path, item)) {
      file.address.path = path;
      check_is_new(file, item);
      files.push_back(file);
    }
  }
  if (const Node* labels = sample.is_map() ? sample.find("labels") : nullptr) {
    pair_labels(*labels, std::span(files).subspan(first));
  }
}

// Different cuts may divide one table between samples, but standard input can be read only once.
void DataFilesReader::check_is_new(const DataFile& file, const Node& path) {
  std::string identity = file.address.path;
  if (struct stat status{};
      !io::names_no_file(file.address.path) && stat(file.address.path.c_str(), &status) == 0) {
    identity = fmt::format("{} {} {}\n{}", status.st_dev, status.st_ino,
                           file.address.tree.value_or(""), file.cut ? file.cut->text : "");
  }
  if (!seen_.insert(identity).second) path.fail("{} is given twice.", file.address.text());
}

Json files_json(const DataFiles& files) {
  Json json;
  for (const DataFile& file : files) {
    (file.class_name ? json[*file.class_name] : json).push_back(file_json(file));
  }
  return json;
}

void rebase_paths(Node& data, const fs::path& folder) {
  const bool has_classes = data.find("classes") != nullptr;
  for (Node& key : data.children) {
    if (!contains({"path", "classes", "labels", "validation", "test"}, key.name)) continue;
    if (!has_classes) {
      rebase_samples(key, folder);
      continue;
    }
    for (Node& one : key.children) rebase_samples(one, folder);
  }
}

}  // namespace lockstep::studies

// The program lockstep-root answers the requests of protocol.hpp until lockstep hangs up.
#include <TError.h>
#include <TFile.h>
#include <TKey.h>
#include <TROOT.h>
#include <TSystem.h>
#include <TTree.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <ROOT/RNTuple.hxx>
#include <algorithm>
#include <iostream>
#include <system_error>

#include "io/served/root/served_table.hpp"

namespace lockstep::io::served {
namespace {

// ROOT reports most errors in a message, and goes on with what it has.
std::string first_error;

void record_error(int level, Bool_t /*abort*/, const char* /*location*/, const char* message) {
  const std::string_view text = message;
  if (level >= kError && first_error.empty()) first_error = text;
  if (level == kWarning && text.find("probably not closed") != std::string_view::npos) {
    first_error =
        "its writer never closed it, so it may lack entries. To take what it has, copy it with "
        "hadd";
  }
  if (level >= kFatal) std::abort();
}

bool is_ntuple(const TKey& key) { return std::string_view(key.GetClassName()) == "ROOT::RNTuple"; }

// ROOT lists the latest of a name's cycles first.
void list_trees(TDirectory& folder, const std::string& prefix, Message& names) {
  constexpr std::ptrdiff_t kMaxDepth = 32;
  for (TObject* object : *folder.GetListOfKeys()) {
    const auto& key = dynamic_cast<TKey&>(*object);
    const std::string name = prefix + key.GetName();
    const std::string_view kind = key.GetClassName();
    if (kind == "TTree" || kind == "TNtuple" || kind == "TNtupleD" || is_ntuple(key)) {
      if (std::ranges::count(names, name) == 0) names.push_back(name);
    } else if (kind.starts_with("TDirectory") && std::ranges::count(prefix, '/') < kMaxDepth) {
      if (TDirectory* inner = folder.GetDirectory(key.GetName())) {
        list_trees(*inner, name + "/", names);
      }
    }
  }
}

// Keeps the last file and tree open, as most requests are for the same.
class Server {
 public:
  Message answer(Message& request) {
    const std::string& what = request.at(0);
    if (what == "write") return write(request);
    open_file(request.at(1));
    if (what == "trees") {
      Message names;
      list_trees(*file_, "", names);
      return names;
    }
    open_tree(request.at(2));
    return what == "columns" ? describe() : read(request);
  }

 private:
  // Opens it through a descriptor, since ROOT would take ?, # and $ in a name for its own syntax.
  void open_file(const std::string& address) {
    if (address == address_) return;
    table_.columns.clear();
    table_ = {};
    tree_.clear();
    file_.reset();
    close(descriptor_);
    descriptor_ = open(address.substr(address.find(' ') + 1).c_str(), O_RDONLY);
    if (descriptor_ < 0) throw std::system_error(errno, std::generic_category());
    file_ = std::make_unique<TFile>(("/proc/self/fd/" + std::to_string(descriptor_)).c_str());
    if (file_->IsZombie()) throw std::runtime_error("ROOT cannot open it");
    address_ = address;
  }

  void open_tree(const std::string& name) {
    if (name == tree_) return;
    table_.columns.clear();
    const size_t slash = name.rfind('/');
    const TDirectory* folder = slash == std::string::npos
                                   ? file_.get()
                                   : file_->GetDirectory(name.substr(0, slash).c_str());
    TKey* key = folder == nullptr ? nullptr : folder->GetKey(name.substr(slash + 1).c_str());
    if (key != nullptr && is_ntuple(*key)) {
      const std::unique_ptr<ROOT::RNTuple> anchor(key->ReadObject<ROOT::RNTuple>());
      if (anchor == nullptr) throw std::runtime_error("its RNTuple is unreadable");
      table_ = serve_ntuple(*anchor);
    } else {
      auto* tree = key == nullptr ? nullptr : file_->Get<TTree>(name.c_str());
      if (tree == nullptr) throw std::runtime_error("its tree is unreadable");
      table_ = serve_tree(*tree);
      first_error.clear();  // A branch without a dictionary may never be read.
    }
    tree_ = name;
  }

  Message describe() const {
    Message reply{std::to_string(table_.entries)};
    for (const ServedColumn& column : table_.columns) {
      reply.insert(reply.end(),
                   {column.name, std::string(1, static_cast<char>(column.shape)), column.type});
    }
    return reply;
  }

  Message read(const Message& request) {
    const uint64_t first = std::stoull(request.at(3));
    const uint64_t end = first + std::stoull(request.at(4));
    Message reply;
    for (size_t i = 5; i < request.size(); ++i) {
      const auto column = std::ranges::find(table_.columns, request[i], &ServedColumn::name);
      if (column == table_.columns.end()) throw std::runtime_error("it has lost a branch");
      if (!column->reader) column->reader = column->open();
      WireColumn values;
      for (uint64_t entry = first; entry < end && first_error.empty(); ++entry) {
        column->reader(entry, values);
      }
      values.move_onto(reply);
    }
    return reply;
  }

  static Message write(Message& request) {
    Message names;
    std::vector<WireColumn> columns;
    for (size_t i = 2; i < request.size(); i += 1 + WireColumn::kParts) {
      names.push_back(request[i]);
      columns.push_back(WireColumn::take_from(request, i + 1));
    }
    Message reply;
    reply.push_back(write_tree(request.at(1), names, columns));
    return reply;
  }

  std::string address_, tree_;
  int descriptor_ = -1;
  std::unique_ptr<TFile> file_;
  ServedTable table_;
};

// Removes the traceback after an RException's first line, and the name that ROOT was given.
std::string cleaned_message(std::string message) {
  message.resize(std::min(message.find('\n'), message.size()));
  if (const size_t start = message.find("/proc/self/fd/"); start != std::string::npos) {
    message.erase(start, message.find_first_of(" ,", start) + 1 - start);
  }
  while (message.ends_with('.')) message.pop_back();
  return message;
}

// It ends at its first failure, after which ROOT's state is not to be trusted.
[[noreturn]] void serve() {
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  gROOT->SetBatch();
  gSystem->ResetSignals();
  SetErrorHandler(record_error);
  Server server;
  while (std::optional<Message> request = receive_message(kServerSocket)) {
    Message reply;
    try {
      reply = server.answer(*request);
    } catch (const std::exception& error) {
      if (first_error.empty()) first_error = error.what();
    }
    if (!first_error.empty()) {
      send_message(kServerSocket, {"error", cleaned_message(first_error)});
      break;
    }
    reply.insert(reply.begin(), "ok");
    send_message(kServerSocket, reply);
  }
  _exit(0);
}

}  // namespace
}  // namespace lockstep::io::served

int main() {
  struct stat status {};
  if (fstat(lockstep::io::served::kServerSocket, &status) == 0 && S_ISSOCK(status.st_mode)) {
    lockstep::io::served::serve();
  }
  std::cerr << "lockstep starts this program itself, to read and write ROOT files.\n";
  return 2;
}

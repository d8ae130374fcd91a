#include "io/served/protocol.hpp"

#include <sys/socket.h>

#include <cerrno>

namespace lockstep::io::served {
namespace {

// `move_some` is send or recv.
template <class Byte, class Move>
bool move_all(int socket, Byte* bytes, size_t size, Move move_some) {
  while (size > 0) {
    const ssize_t moved = move_some(socket, bytes, size, MSG_NOSIGNAL);
    if (moved < 0 && errno == EINTR) continue;
    if (moved <= 0) return false;
    bytes += moved;
    size -= moved;
  }
  return true;
}

bool send_size(int socket, uint64_t size) {
  return move_all(socket, reinterpret_cast<const char*>(&size), sizeof size, send);
}

std::optional<uint64_t> receive_size(int socket) {
  uint64_t size = 0;
  if (!move_all(socket, reinterpret_cast<char*>(&size), sizeof size, recv)) return std::nullopt;
  return size;
}

}  // namespace

bool send_message(int socket, const Message& message) {
  bool is_sent = send_size(socket, message.size());
  for (const std::string& part : message) {
    is_sent = is_sent && send_size(socket, part.size()) &&
              move_all(socket, part.data(), part.size(), send);
  }
  return is_sent;
}

std::optional<Message> receive_message(int socket) {
  const std::optional<uint64_t> parts = receive_size(socket);
  if (!parts) return std::nullopt;
  Message message(*parts);
  for (std::string& part : message) {
    const std::optional<uint64_t> size = receive_size(socket);
    if (!size) return std::nullopt;
    part.resize(*size);
    if (!move_all(socket, part.data(), part.size(), recv)) return std::nullopt;
  }
  return message;
}

std::string_view WireColumn::text(size_t row) const {
  const size_t start = row == 0 ? 0 : ends[row - 1];
  return std::string_view(values).substr(start, ends[row] - start);
}

void WireColumn::move_onto(Message& message) {
  message.emplace_back(1, static_cast<char>(type));
  message.push_back(std::move(values));
  message.emplace_back().append(reinterpret_cast<const char*>(ends.data()),
                                ends.size() * sizeof(uint64_t));
}

WireColumn WireColumn::take_from(Message& message, size_t first_part) {
  return {static_cast<Type>(message.at(first_part).at(0)), std::move(message.at(first_part + 1)),
          values_in<uint64_t>(message.at(first_part + 2))};
}

}  // namespace lockstep::io::served

#include "unwind/channel.h"

#include <sys/socket.h>
#include <unistd.h>

#include <vector>

#include "base/descriptor_message.h"
#include "store/bytes.h"

namespace dio::unwind {
namespace {

constexpr uint32_t kMaxPayloadBytes = 16U << 20;

struct Header {
  Topic topic;
  uint32_t size;
};

}  // namespace

bool Channel::send(Topic topic, std::initializer_list<std::string_view> pieces, int file) const {
  Header header{topic, 0};
  for (const std::string_view piece : pieces) header.size += static_cast<uint32_t>(piece.size());
  std::vector<std::string_view> all{{reinterpret_cast<const char*>(&header), sizeof header}};
  all.insert(all.end(), pieces);
  return send_with_descriptor(socket_.get(), all, file);
}

bool Channel::receive(Message& into) const {
  Header header{};
  if (!receive_with_descriptor(socket_.get(), {reinterpret_cast<char*>(&header), sizeof header}, into.file) ||
      header.size > kMaxPayloadBytes) {
    return false;
  }
  into.topic = header.topic;
  into.payload.resize(header.size);
  Fd none;
  return receive_with_descriptor(socket_.get(), into.payload, none);
}

void Channel::shut_down() const { shutdown(socket_.get(), SHUT_RDWR); }

std::string encode_numbers(std::initializer_list<uint64_t> numbers) {
  store::ByteWriter out;
  for (const uint64_t number : numbers) out.number(number);
  return std::string(out.view());
}

}  // namespace dio::unwind

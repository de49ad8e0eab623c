#include "base/descriptor_message.h"

#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace dio {
namespace {

struct Control {
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> bytes{};

  // No more than one fits, though the padding has room for a second.
  msghdr message_with(iovec* data, size_t count) {
    return {.msg_iov = data, .msg_iovlen = count, .msg_control = bytes.data(), .msg_controllen = CMSG_LEN(sizeof(int))};
  }
};

}  // namespace

bool send_with_descriptor(int socket, std::span<const std::string_view> pieces, int file) {
  std::vector<iovec> data;
  for (const std::string_view piece : pieces) data.push_back({const_cast<char*>(piece.data()), piece.size()});
  Control control;
  msghdr message = control.message_with(data.data(), data.size());
  cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof file);
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  std::memcpy(CMSG_DATA(header), &file, sizeof file);
  if (file < 0) message.msg_controllen = 0;
  for (size_t left = 1; left != 0; message.msg_controllen = 0) {
    ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
    if (sent < 0) return false;
    left = 0;
    for (iovec& piece : data) {
      const size_t done = std::min(piece.iov_len, static_cast<size_t>(sent));
      piece = {static_cast<char*>(piece.iov_base) + done, piece.iov_len - done};
      sent -= static_cast<ssize_t>(done);
      left += piece.iov_len;
    }
  }
  return true;
}

bool receive_with_descriptor(int socket, std::span<char> bytes, Fd& file) {
  file.reset();
  while (!bytes.empty()) {
    iovec data{bytes.data(), bytes.size()};
    Control control;
    msghdr message = control.message_with(&data, 1);
    const ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));
    if (got <= 0) return false;
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message); header != nullptr && header->cmsg_type == SCM_RIGHTS) {
      int received = -1;
      std::memcpy(&received, CMSG_DATA(header), sizeof received);
      file.reset(received);
    }
    bytes = bytes.subspan(static_cast<size_t>(got));
  }
  return true;
}

}  // namespace dio

// A server on loopback that takes every document and keeps none, to measure a sender alone.
#pragma once

#include <atomic>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/fd.h"
#include "dio/result.h"

namespace dio::bench {

// It knows only the requests that dio-trace and the bulk client make.
class Sink {
 public:
  struct Request {
    std::string method;
    std::string target;
    std::string body;
  };

  // With `keeps`, it holds on to the requests after all, so that they can be sent again.
  static Result<std::unique_ptr<Sink>> start(bool keeps = false);
  // Its clients must have gone.
  ~Sink();

  uint16_t port() const { return port_; }
  std::string url() const { return "http://127.0.0.1:" + std::to_string(port_); }
  uint64_t documents() const { return documents_; }
  std::vector<Request> take_requests();

  // The whole answer to a bulk request.
  static std::string reply_for(size_t documents);

 private:
  Sink() = default;
  void serve(const Fd& socket);

  Fd listener_;
  uint16_t port_ = 0;
  bool keeps_ = false;
  std::atomic<uint64_t> documents_ = 0;
  std::mutex lock_;
  std::vector<Request> requests_;
  std::jthread acceptor_;
};

}  // namespace dio::bench

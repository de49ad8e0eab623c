// The only program of the tests' image. It writes to each file that it is given, or with none, sleeps as a pod's
// sandbox does.
#include <fcntl.h>
#include <unistd.h>

#include <cstdlib>

extern "C" [[gnu::noinline]] void save_record(const char* path) {
  const int file = open(path, O_WRONLY | O_CREAT, 0600);
  if (pwrite(file, "record", 6, 0) != 6) std::abort();
  close(file);
}

int main(int argc, char** argv) {
  if (argc == 1) pause();
  for (int index = 1; index < argc; ++index) save_record(argv[index]);
  sleep(1);  // so that an emulated tracer has time to open this file
}

// The only program of the tests' image. It writes to each file that it is given, or with none, sleeps as a pod's
// sandbox does. After --ring, it opens the files through io_uring instead, and prints the results.
#include <unistd.h>

#include "../guard/ring.h"

extern "C" [[gnu::noinline]] void save_record(const char* path) {
  const int file = open(path, O_WRONLY | O_CREAT, 0600);
  if (pwrite(file, "record", 6, 0) != 6) std::abort();
  close(file);
}

int main(int argc, char** argv) {
  if (argc == 1) pause();
  int index = 1;
  for (; index < argc && std::strcmp(argv[index], "--ring") != 0; ++index) save_record(argv[index]);
  while (++index < argc) tell(argv[index], Ring().open(argv[index]));
  sleep(1);  // so that an emulated tracer has time to open this file
}

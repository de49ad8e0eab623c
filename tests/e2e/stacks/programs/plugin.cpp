// A library for dlopen. It is built twice, with two values of WRITER.
#include <unistd.h>

extern "C" [[gnu::noinline]] bool WRITER(int file) { return pwrite(file, "x", 1, 0) == 1; }

extern "C" void run(int file) {
  if (!WRITER(file)) _exit(1);
}

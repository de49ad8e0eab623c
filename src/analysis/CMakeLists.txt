dio_library(analysis USES dio_model PRIVATE dio_store Threads::Threads)

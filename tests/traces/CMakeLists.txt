dio_library(traces USES dio_store dio_support)

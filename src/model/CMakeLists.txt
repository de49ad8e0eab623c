dio_library(model USES dio_base)

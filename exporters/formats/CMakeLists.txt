dio_library(formats USES dio_model)

dio_test(model TIER unit USES dio_model)

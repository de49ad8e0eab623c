dio_test(store TIER unit USES dio_traces)

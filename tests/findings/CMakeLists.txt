dio_test(findings TIER kernel USES dio_analysis dio_tracing)

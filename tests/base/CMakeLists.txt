dio_test(base TIER unit USES dio_base rapidcheck)

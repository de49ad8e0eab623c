dio_test(bulk TIER unit USES dio_bulk dio_servers)
dio_test(bulk_backend TIER backend SOURCES backend/backend_test.cpp USES dio_bulk dio_servers)

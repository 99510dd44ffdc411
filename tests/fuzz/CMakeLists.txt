include(${CMAKE_CURRENT_SOURCE_DIR}/fuzzer.cmake)

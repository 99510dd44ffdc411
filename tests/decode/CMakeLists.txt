cstrace_add_test(decode_frames frames_test.c ../fuzz/frames.c
	synthetic/formatter.c synthetic/support.c)

# The rest of decoding is the same on every machine, so it is tested on the host alone.
if(CMAKE_CROSSCOMPILING)
	return()
endif()

find_library(OPENCSD_C_API opencsd_c_api REQUIRED)
add_library(opencsd_peer STATIC opencsd.c)
target_include_directories(opencsd_peer PUBLIC
	${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(opencsd_peer PRIVATE ${OPENCSD_C_API})

# Makes traces: see synthetic/generator.h. It shares no code with the decoder, but
# grows lists with src/base, so its users link whichever copy of the library they need.
file(GLOB synthetic_sources CONFIGURE_DEPENDS synthetic/*.c)
add_library(synthetic_trace OBJECT ${synthetic_sources})
target_include_directories(synthetic_trace PUBLIC
	${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)

add_library(sample_decoding STATIC decoding.c sample_source.c)
target_link_libraries(sample_decoding PUBLIC synthetic_trace test_common cstrace_checked)
add_library(packet_notation STATIC notation.c notation_trace.c statement.c)
target_link_libraries(packet_notation PUBLIC sample_decoding)
target_compile_definitions(packet_notation PRIVATE
	CASE_FILES="${CMAKE_CURRENT_SOURCE_DIR}/cases/*.txt")

cstrace_add_test(decode_cases cases_test.c)
target_link_libraries(test_decode_cases PRIVATE packet_notation)

cstrace_add_test(decode_properties properties_test.c trial.c)
target_link_libraries(test_decode_properties PRIVATE sample_decoding opencsd_peer)

cstrace_add_test(decode_coverage coverage_test.c trial.c)
target_link_libraries(test_decode_coverage PRIVATE packet_notation)

cstrace_add_test(decode_cache cache_test.c trial.c)
target_link_libraries(test_decode_cache PRIVATE sample_decoding)

cstrace_add_test(decode_parser parser_test.c)
target_link_libraries(test_decode_parser PRIVATE sample_decoding)

cstrace_add_test(decode_stream stream_test.c)
target_link_libraries(test_decode_stream PRIVATE packet_notation)
target_compile_definitions(test_decode_stream PRIVATE TEXT_FILE="${CMAKE_CURRENT_LIST_FILE}")

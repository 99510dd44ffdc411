if(CMAKE_CROSSCOMPILING)
	return()
endif()
include(${CMAKE_CURRENT_SOURCE_DIR}/fuzzer.cmake)

add_executable(write_decode_seeds write_seeds.c)
target_link_libraries(write_decode_seeds PRIVATE packet_notation)

foreach(target frames packets)
	cstrace_add_fuzzer(${target}
		SOURCES ${target}.c
		LIBRARIES sample_decoding
		SEED_COMMAND write_decode_seeds ${target})
endforeach()

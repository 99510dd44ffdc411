# Decoding is the same on every machine, so it is tested on the host alone.
if(CMAKE_CROSSCOMPILING)
	return()
endif()

find_library(OPENCSD_C_API opencsd_c_api REQUIRED)
add_library(opencsd_peer STATIC opencsd.c)
target_include_directories(opencsd_peer PUBLIC
	${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(opencsd_peer PRIVATE ${OPENCSD_C_API})

# Makes traces: see synthetic/generator.h. It shares no code with the decoder.
file(GLOB synthetic_sources CONFIGURE_DEPENDS synthetic/*.c)
add_library(synthetic_trace STATIC ${synthetic_sources})
target_include_directories(synthetic_trace PUBLIC
	${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)

add_subdirectory(hot_loop)

# These need arm64 libraries or run as tests.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	add_subdirectory(constant_time)
	add_subdirectory(fuzz_expat)
	add_subdirectory(fuzz_planted)
endif()

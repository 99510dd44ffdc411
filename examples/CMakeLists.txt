file(GLOB examples CONFIGURE_DEPENDS */CMakeLists.txt)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL aarch64)
	# Its tests can run only as arm64 programs.
	list(FILTER examples EXCLUDE REGEX "/constant_time/CMakeLists.txt$")
endif()
foreach(example ${examples})
	get_filename_component(folder ${example} DIRECTORY)
	add_subdirectory(${folder})
endforeach()

# find_package(cstrace) gives cstrace::cstrace. Its components add:
#
#	static   cstrace::static, which takes the development files of the libraries that it uses
#	fuzzing  cstrace::libfuzzer and cstrace::afl
#	testing  cstrace_add_unit_test()
include("${CMAKE_CURRENT_LIST_DIR}/cstrace-shared.cmake")

foreach(cstrace_component ${cstrace_FIND_COMPONENTS})
	if(cstrace_component STREQUAL "static")
		include("${CMAKE_CURRENT_LIST_DIR}/needs.cmake")
		include("${CMAKE_CURRENT_LIST_DIR}/cstrace-static.cmake")
	elseif(cstrace_component STREQUAL "fuzzing")
		find_package(Threads REQUIRED)
		include("${CMAKE_CURRENT_LIST_DIR}/libfuzzer-runtime.cmake")
		include("${CMAKE_CURRENT_LIST_DIR}/cstrace-fuzzing.cmake")
	elseif(cstrace_component STREQUAL "testing")
		find_program(CSTRACE_BOARD cstrace-board HINTS "${CMAKE_CURRENT_LIST_DIR}/../../../bin")
		include("${CMAKE_CURRENT_LIST_DIR}/CstraceTesting.cmake")
	elseif(cstrace_FIND_REQUIRED_${cstrace_component})
		set(cstrace_FOUND FALSE)
		set(cstrace_NOT_FOUND_MESSAGE
			"cstrace has no component ${cstrace_component}; it has static, fuzzing and testing")
	endif()
endforeach()

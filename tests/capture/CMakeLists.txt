if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "aarch64")
	return()
endif()

# The rest drive Linux's own CoreSight driver on the board, through the shared library.
if(CMAKE_CROSSCOMPILING)
	set(board ${CSTRACE_BOARD})
else()
	set(board $<TARGET_FILE:cstrace-board>)
endif()

add_library(capture_support STATIC support.c truth_check.c walk.c)
target_include_directories(capture_support PUBLIC
	${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/board)
target_link_libraries(capture_support PUBLIC cstrace PkgConfig::CMOCKA Threads::Threads)

foreach(theme exact)
	add_executable(test_capture_${theme} ${theme}_test.c)
	target_link_libraries(test_capture_${theme} PRIVATE capture_support)
endforeach()

function(add_board_test name theme)
	add_test(NAME capture_${name} COMMAND ${board} ${ARGN} $<TARGET_FILE:test_capture_${theme}>)
	set_tests_properties(capture_${name} PROPERTIES TIMEOUT 300)
endfunction()

add_board_test(exact exact --cpus 4)

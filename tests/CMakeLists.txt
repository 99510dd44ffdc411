pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# Host tests run under ASan and UBSan. The board is too slow for them.
if(CMAKE_CROSSCOMPILING)
	add_library(cstrace_checked ALIAS cstrace_internal)
else()
	set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
	cstrace_add_internal_library(cstrace_checked)
	target_compile_options(cstrace_checked PUBLIC ${sanitizers} -O1)
	target_link_options(cstrace_checked PUBLIC ${sanitizers})
endif()

# What runs an arm64 program on the board.
if(CMAKE_CROSSCOMPILING)
	set(board ${CSTRACE_BOARD})
else()
	set(board $<TARGET_FILE:cstrace-board>)
endif()

# Helpers for any suite. They do not link the library.
add_library(test_common STATIC common/cpu.c common/files.c)
target_include_directories(test_common PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})

# A cmocka program that may use the library's internals. In a cross build it runs on the board.
function(cstrace_add_test name)
	add_executable(test_${name} ${ARGN})
	target_link_libraries(test_${name} PRIVATE test_common cstrace_checked PkgConfig::CMOCKA)
	add_test(NAME ${name} COMMAND test_${name})
	set_tests_properties(${name} PROPERTIES TIMEOUT 300)
endfunction()

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
	get_filename_component(folder ${suite} DIRECTORY)
	add_subdirectory(${folder})
endforeach()

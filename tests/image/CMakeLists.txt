# What follows from files alone is the same everywhere, so the board need not repeat it.
if(NOT CMAKE_CROSSCOMPILING)
	cstrace_add_test(image_space space_test.c)

	set(samples ${CMAKE_CURRENT_BINARY_DIR}/samples)
	file(GLOB sample_sources sample/*)
	add_custom_command(OUTPUT ${samples}/plain
		COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build-samples ${samples}
		DEPENDS build-samples ${sample_sources})
	cstrace_add_test(image_symbols symbols_test.c ${samples}/plain)
	target_compile_definitions(test_image_symbols PRIVATE SAMPLES="${samples}")
endif()

cstrace_add_test(image_process process_test.c)
target_compile_definitions(test_image_process PRIVATE TEST_FOLDER="${CMAKE_CURRENT_BINARY_DIR}")

function(add_plugin name answer build_id)
	add_library(image_${name} MODULE plugin.c)
	target_compile_definitions(image_${name} PRIVATE ANSWER=${answer})
	target_link_options(image_${name} PRIVATE LINKER:--build-id=${build_id})
	target_compile_definitions(test_image_process PRIVATE ${name}="$<TARGET_FILE:image_${name}>")
	add_dependencies(test_image_process image_${name})
endfunction()

add_plugin(FIRST_PLUGIN 1 sha1)
add_plugin(SECOND_PLUGIN 2 none)
add_plugin(THIRD_PLUGIN 3 none)

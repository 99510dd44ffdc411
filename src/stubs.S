/* The entry points that begin and end regions; see stubs.h. They are in assembly so that no
 * compiler option can add calls to them, or move part of them elsewhere. */

#ifdef __aarch64__

.macro function name
	.globl \name
	.type \name, %function
\name:
	.cfi_startproc
.endm

.macro end_function name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro hidden_label name
	.globl \name
	.hidden \name
\name:
.endm

/* PACIASP is a landing pad for BTI too. Both hints do nothing on older cores. */
.macro enter_frame
	hint #25 /* paciasp */
	.cfi_negate_ra_state
	stp x29, x30, [sp, #-48]!
	.cfi_def_cfa_offset 48
	.cfi_offset x29, -48
	.cfi_offset x30, -40
	mov x29, sp
.endm

.macro leave_frame
	ldp x29, x30, [sp], #48
	.cfi_restore x29
	.cfi_restore x30
	.cfi_def_cfa_offset 0
	hint #29 /* autiasp */
	.cfi_negate_ra_state
.endm

.macro ending_stub name, target
function \name
	enter_frame
	bl end_marker
	leave_frame
	b \target
end_function \name
.endm

	.text
	.balign 16
hidden_label stubs_start

function cstrace_begin
	enter_frame
	mov x1, #0
	bl region_begin
	cbnz w0, 1f
	bl start_marker
1:	leave_frame
	ret
end_function cstrace_begin

function cstrace_call
	enter_frame
	stp x0, x3, [sp, #16] /* the tracer and the trace */
	stp x1, x2, [sp, #32] /* the function and its argument */
	mov x1, x3
	bl region_begin
	cbnz w0, 1f
	bl start_marker
	ldp x1, x0, [sp, #32]
	blr x1
	bl end_marker
	ldp x0, x1, [sp, #16]
	bl region_end
1:	leave_frame
	ret
end_function cstrace_call

	.hidden start_marker, end_marker
function start_marker
	ret
end_function start_marker

function end_marker
	ret
end_function end_marker

ending_stub cstrace_end, region_end
ending_stub cstrace_end_in_handler, region_end_in_handler
ending_stub cstrace_write_last_branches, write_last_branches
	.hidden crash_stub
ending_stub crash_stub, handle_crash

hidden_label stubs_end

/* Without this note, the linker would switch BTI and PAC off for the whole program. */
	.section .note.gnu.property, "a"
	.balign 8
	.long 4, 16, 5 /* the sizes of the name and the property; NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.long 0xc0000000, 4 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND, and its size */
	.long 7, 0 /* BTI, PAC and GCS */

#endif

	.section .note.GNU-stack, "", %progbits

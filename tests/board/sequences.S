/* See sequences.h. */
#include <sys/syscall.h>

#include "sequences.h"

	.macro function name
	.globl \name
	.type \name, %function
\name:
	.endm

	.text
function count_down
	subs	x0, x0, #1
	b.ne	count_down
	ret

function every_kind
	mov	x9, x30
	cbz	x9, 1f
	b	1f
2:	ret
1:	bl	2b
	adr	x10, 2b
	blr	x10
	isb
	mov	x8, #SYS_getpid
	svc	#0
	mrs	x10, midr_el1
	br	x9

function store_to
	nop
	strb	wzr, [x0]
	ret

function trap_twice
	brk	#0
	udf	#0
	ret

function straight_line
	nop
	nop
	.globl straight_line_middle
straight_line_middle:
	nop
	nop
	ret

	.balign PAGE_BYTES
function far_away
	ret
	.balign PAGE_BYTES

	.section .note.GNU-stack, "", %progbits

@ A Thumb function, whose symbol has its low bit set, with data among its instructions.
	.syntax unified
	.thumb
	.type first, %function
first:	nop
	bx lr
	.word 0x12345678
	.size first, . - first
	.type second, %function
second:	bx lr
	.size second, . - second

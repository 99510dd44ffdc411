// A loop that calls a C++ function and one whose name is not plain text.
	.file 1 "sample.c"
	.macro function name
	.type "\name", %function
"\name":
	.endm

	function main
	.loc 1 10
	bl _ZN6shapes4growEi
	.loc 1 11
	bl 1f
	b.ne main
	svc 0
	.size main, 16

	function _ZN6shapes4growEi
	.loc 1 20
	ret
	.size _ZN6shapes4growEi, 4

	function odd
1:	ret
	.size odd, 4

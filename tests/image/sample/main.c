/* Functions of the shapes that symbol tables hold. Tests read this program and never run it. */
#include <stdio.h>
#include <stdlib.h>

int from_other_file(int value);

__attribute__((noipa)) static int twin(int value)
{
	return value + 1; /* tests know the number of this line */
}

static inline __attribute__((always_inline)) void shout(const char *text)
{
	puts(text);
}

int cloned(int value)
{
	return value * 3;
}

int another_name(int value) __attribute__((alias("cloned")));

/* Whether GCC makes clones varies, so these are spelt out, along with an unsized function. */
__asm__(".text\n"
	".type cloned.isra.0, %function\n"
	"cloned.isra.0: nop\n"
	"inner_label: ret\n"
	".size cloned.isra.0, 8\n"
	".type cloned.part.0.cold, %function\n"
	"cloned.part.0.cold: ret\n"
	".size cloned.part.0.cold, 4\n"
	"unsized: nop; nop; ret\n"
	".type cloned_but_different, %function\n"
	"cloned_but_different: ret\n"
	".size cloned_but_different, 4\n");

int main(int count, char **arguments)
{
	shout(arguments[0]);
	exit(twin(count) + from_other_file(count));
}

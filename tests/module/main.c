/* Tests cstrace_sink on a board with four CPUs, as root. */
#include "module/tests.h"

int main(void)
{
	return test_sharing() + test_loss() + test_lifecycle() != 0;
}
